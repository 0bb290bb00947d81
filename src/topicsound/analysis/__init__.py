"""Analyses of the selected run: topic names, prevalence trends, inference on new records and word intrusion."""

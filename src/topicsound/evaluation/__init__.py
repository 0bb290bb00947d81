"""Scoring of a study's configurations, and the selection of one of them."""

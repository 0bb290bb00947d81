"""Regressions of topic prevalence on metadata, from a formula."""

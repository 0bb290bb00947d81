"""Hyperparameter grids, the adaptive search, and the training of missing runs."""

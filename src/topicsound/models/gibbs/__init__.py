"""Collapsed Gibbs sampling for LDA, GLDA and GLDAW."""

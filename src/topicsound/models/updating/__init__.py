"""The continuation of a model on a corpus with more documents."""

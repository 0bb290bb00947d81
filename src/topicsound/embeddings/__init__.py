"""Word vectors, learned from a corpus or loaded from files and other libraries."""

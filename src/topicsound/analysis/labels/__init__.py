"""Generated labels of topics and themes."""

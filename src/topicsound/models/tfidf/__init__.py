"""Models whose topics are weights of words in TF-IDF space."""

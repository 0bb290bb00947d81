"""The corpus: construction from records, deduplication, metadata parsing and synthetic data."""

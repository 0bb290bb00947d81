"""Applying the edits of curation.toml to a trained model, and transferring them to another."""

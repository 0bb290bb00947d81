"""Atomic file writes, table output and the manifest of exported files."""

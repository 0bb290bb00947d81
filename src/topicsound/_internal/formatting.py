"""Quantities as text, for messages."""

lazy from rich import filesize


def format_bytes(byte_count: float) -> str:
    return filesize.decimal(round(byte_count))


def format_count(count: int, noun: str) -> str:
    """Format a count with a regular English noun, as in "1 run" and "1,200 runs"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"

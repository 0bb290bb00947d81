"""Repair of Scopus's CSV records that have more funding texts than the header has columns for."""

import re
from collections.abc import Sequence

_FUNDING_TEXT_PATTERN = re.compile(r"Funding[ _]?Text[ _]?\d+", re.IGNORECASE)
_PREFIXES_BY_COLUMN = {"EID": b"2-s2.0-", "Source": b"Scopus"}  # Columns by which the alignment is verified.


def find_overflow_column(header_cells: Sequence[str]) -> int | None:
    """Return the index of the last column of funding texts, or None if there is none."""
    indices = [index for index, cell in enumerate(header_cells) if _FUNDING_TEXT_PATTERN.fullmatch(cell.strip())]
    return max(indices, default=None)


def merge_overflow_fields(fields: list[bytes], header_cells: Sequence[str]) -> list[bytes]:
    """Merge the surplus fields into the last funding text. Return `fields` if that does not align the record."""
    if len(fields) <= len(header_cells) or (start := find_overflow_column(header_cells)) is None:
        return fields
    filled_count = max((number for number, field in enumerate(fields, 1) if field.strip()), default=0)
    end = start + 1 + max(0, filled_count - len(header_cells))
    merged_fields = [*fields[:start], b" ".join(filter(None, fields[start:end])), *fields[end:]]
    is_aligned = all(
        field.startswith(_PREFIXES_BY_COLUMN.get(name, b""))
        for name, field in zip(header_cells, merged_fields, strict=False)
    )
    return merged_fields if is_aligned else fields

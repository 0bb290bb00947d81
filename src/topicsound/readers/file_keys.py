"""Matching of the file names in a metadata table to the plain text files that are the documents."""

import polars as pl

from topicsound.corpus.frames import normalize_column_name
from topicsound.readers.columns import cast_to_string
from topicsound.readers.join_keys import normalize_ids
from topicsound.readers.layouts import match_frame_layout
from topicsound.readers.table import Table

_KEY_COLUMN_SUFFIXES = ("id", "file", "name", "path", "doc", "document")
_TEXT_EXTENSION_PATTERN = r"\.(?:txt|text|md)(?:\.gz)?$"
_MAX_PATH_BYTES = 1000
_MIN_SUBSET_FILES = 3


def resolve_file_ids(references: pl.Series, file_ids: pl.Series) -> pl.Series:
    """Find the id of the file that each reference names, or null if it names none or several.

    A reference may have more or fewer leading directories than the id, and may lack the extension.
    """
    paths = _normalize_paths(file_ids)
    ids_by_path: dict[str, list[str]] = {}
    ids_by_suffix: dict[str, list[str]] = {}
    for path, file_id in zip(paths, file_ids, strict=True):
        ids_by_path.setdefault(path, []).append(file_id)
        for suffix in _list_suffixes(path):
            ids_by_suffix.setdefault(suffix, []).append(file_id)

    def resolve_path(path: str) -> str | None:
        ids = next((ids_by_path[suffix] for suffix in _list_suffixes(path) if suffix in ids_by_path), None)
        if path not in ids_by_path:
            ids = ids_by_suffix.get(path, ids)
        return ids[0] if ids and len(ids) == 1 else None

    reference_paths = _normalize_paths(references)
    is_candidate = _get_file_names(reference_paths).is_in(_get_file_names(paths).implode())
    ids_by_reference = {path: resolve_path(path) for path in reference_paths.filter(is_candidate).unique()}
    resolved_ids = reference_paths.replace_strict(ids_by_reference, default=None, return_dtype=pl.String)
    texts = cast_to_string(references, references.name)
    return texts.zip_with(texts.is_in(file_ids.implode()).fill_null(False), resolved_ids)


def find_file_column(table: Table, file_ids: pl.Series) -> str | None:
    """Find the column that names the most files, if it names most of them or most of its rows name one."""
    file_counts = {}
    for column in table.frame.select(pl.col(pl.String), pl.selectors.numeric()):
        references = cast_to_string(column, table.name)
        references = references.filter(references.str.len_bytes() <= _MAX_PATH_BYTES)
        if not normalize_column_name(column.name).endswith(_KEY_COLUMN_SUFFIXES):
            # The numbers of an unrelated column, such as a count, may also be the stems of the files' names.
            references = references.filter(references.str.contains(r"\p{L}"))
        file_counts[column.name] = resolve_file_ids(references, file_ids).drop_nulls().n_unique()
    name = max(file_counts, key=file_counts.__getitem__, default=None)
    return name if name and 2 * file_counts[name] > min(table.frame.height, len(file_ids)) else None


def is_file_list(table: Table, file_ids: pl.Series) -> bool:
    """Return whether `table` has a row for each file, rather than records of which some match a file's name."""
    if table.has_file_ids or match_frame_layout(table.frame).layout:
        return False
    name = find_file_column(table, file_ids)
    if name is None:
        return False
    matches = resolve_file_ids(table.frame[name], file_ids).drop_nulls()
    file_count = matches.n_unique()
    return 2 * file_count > len(matches) and (file_count >= _MIN_SUBSET_FILES or 2 * file_count > table.frame.height)


def _normalize_paths(paths: pl.Series) -> pl.Series:
    paths = normalize_ids(paths, paths.name).str.replace_all("\\", "/", literal=True).str.normalize("NFC")
    return paths.str.replace(_TEXT_EXTENSION_PATTERN, "").str.strip_prefix("./")


def _get_file_names(paths: pl.Series) -> pl.Series:
    return paths.str.split("/").list.last()


def _list_suffixes(path: str) -> list[str]:
    """List `path` without 0, 1, 2 and more of its leading directories."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]

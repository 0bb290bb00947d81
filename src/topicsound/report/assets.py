"""The scripts, data and downloads that a page embeds as data URLs."""

import base64
import io
import json
import zlib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import polars as pl

from topicsound._internal.task_pool import map_tasks
from topicsound.io.tables import write_csv

JSON_OPTIONS: dict[str, Any] = {"ensure_ascii": False, "separators": (",", ":"), "allow_nan": False}
_CHUNK_BYTES = 1 << 19
_ZLIB_HEADER = b"\x78\x9c"


class Download(NamedTuple):
    label: str
    file_name: str
    content: bytes

    @property
    def url(self) -> str:
        return _encode_data_url(self.content)


def build_csv_download(label: str, file_name: str, table: pl.DataFrame) -> Download:
    buffer = io.BytesIO()
    write_csv(table, buffer)
    return Download(label, file_name, buffer.getvalue())


def build_import_map() -> dict[str, dict[str, str]]:
    """Map the stem of each file in ``scripts/`` to its source, so that the modules can import each other by name."""
    scripts = sorted(files("topicsound.report").joinpath("scripts").iterdir(), key=lambda script: script.name)
    return {
        "imports": {
            script.name.removesuffix(".js"): _encode_data_url(script.read_bytes(), "text/javascript")
            for script in scripts
        }
    }


@cache
def encode_plotly_source() -> str:
    """Encode the library as a compressed data URL, for ``scripts/compression.js``."""
    return _encode_data_url(_compress(files("plotly").joinpath("package_data/plotly.min.js").read_bytes()))


def encode_compressed_json(value: object) -> str:
    """Encode a value as a compressed data URL, for ``scripts/compression.js``."""
    return _encode_data_url(_compress(json.dumps(value, **JSON_OPTIONS).encode()))


def _compress(content: bytes) -> bytes:
    """Compress chunks in parallel, and join them into one zlib stream (RFC 1950)."""

    def compress_chunk(start: int) -> bytes:
        compressor, end = zlib.compressobj(wbits=-zlib.MAX_WBITS), start + _CHUNK_BYTES
        flush_mode = zlib.Z_SYNC_FLUSH if end < len(content) else zlib.Z_FINISH
        return compressor.compress(content[start:end]) + compressor.flush(flush_mode)

    chunks = map_tasks(compress_chunk, range(0, len(content), _CHUNK_BYTES))
    return b"".join([_ZLIB_HEADER, *chunks, zlib.adler32(content).to_bytes(4)])


def _encode_data_url(content: bytes, media_type: str = "application/octet-stream") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

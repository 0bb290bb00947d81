"""The decorators that compile this package's functions with Numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba


@cache
def _hash_sources(directory: Path) -> str:
    """Numba's cache watches only a kernel's own file, but its callees may be in sibling modules or in simd.py."""
    files = [Path(__file__).with_name("simd.py"), *sorted(directory.glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and cache the machine code if a cache directory is writable."""
    function.__qualname__ += f"_{_hash_sources(Path(function.__code__.co_filename).parent)}"
    try:
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:  # neither the installation nor the user's cache directory is writable
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a function into the kernels that call it. It has no reference counting, so it must not allocate."""
    return cast(
        Function,
        numba.njit(function, error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False),
    )

"""Atomic operations on the elements of an int64 array, for Numba kernels. `_internal.simd` explains intrinsics."""

from typing import Any

from numba import types
from numba.extending import intrinsic

_ALIGNMENT = 8


def _emit_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


@intrinsic
def load_acquire(_: Any, array: Any, index: Any) -> Any:
    """Load ``array[index]``. Whatever preceded the `store_release` of that value is visible afterwards."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _emit_address(context, builder, signature, args)
        return builder.load_atomic(address, "acquire", _ALIGNMENT, typ=args[1].type)

    return types.int64(array, types.int64), generate_code


@intrinsic
def store_release(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Store `value` in ``array[index]``, after all earlier reads and writes of this thread."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store_atomic(args[2], _emit_address(context, builder, signature, args), "release", _ALIGNMENT)

    return types.none(array, types.int64, types.int64), generate_code


@intrinsic
def compare_and_swap(_: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` in ``array[index]`` if that equals `expected`, and return whether it did."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = builder.cmpxchg(_emit_address(context, builder, signature, args), args[2], args[3], "seq_cst")
        return builder.extract_value(result, 1)

    return types.boolean(array, types.int64, types.int64, types.int64), generate_code

"""SIMD vectors of 16 lanes for Numba kernels.

The operations are portable LLVM IR, which compiles to one AVX-512 instruction, two AVX2 instructions or four NEON
instructions. The lane count and the order of every sum are the same on all targets, so the results are too.

The operators ``+ - * / ^ << >> <= < >= ==`` apply lane by lane to two vectors of the same type. An offset indexes the
flattened array, without a bounds check.

An intrinsic receives Numba's typing context and the types of its arguments. It returns its signature and the function
that generates its code.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

LANE_COUNT = 16
_CACHE_LINE_BYTES = 64
_INT32 = ir.IntType(32)


def pad_to_lanes(length: int) -> int:
    """Round `length` up to a multiple of the lane count."""
    return -(-length // LANE_COUNT) * LANE_COUNT


def allocate_aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Allocate zeros that start on a cache line, so that no vector access spans more lines than necessary."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + _CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(dtype).reshape(shape)


class SimdVector(types.Type):
    """The Numba type of a vector whose lanes have the type `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"SimdVector({dtype})")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: SimdVector) -> None:
        lane_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(lane_type, LANE_COUNT))


def _emit_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit the address of ``array.flat[offset]``, where `array` and `offset` are the first two `args`."""
    pointer = args[0]
    if isinstance(signature.args[0], types.Array):
        pointer = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(pointer, [context.cast(builder, args[1], signature.args[1], types.intp)])


def _emit_call(builder: Any, name: str, return_type: Any, args: list[Any]) -> Any:
    function_type = ir.FunctionType(return_type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def _emit_shuffle(builder: Any, left: Any, right: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT32, len(indices)), indices))


def _emit_broadcast(builder: Any, scalar: Any) -> Any:
    undefined = ir.Constant(ir.VectorType(scalar.type, LANE_COUNT), ir.Undefined)
    return _emit_shuffle(builder, builder.insert_element(undefined, scalar, _INT32(0)), undefined, [0] * LANE_COUNT)


@intrinsic
def get_pointer(_: Any, array: Any, offset: Any) -> Any:
    """Get the address of ``array.flat[offset]``. It can be indexed, and passed here in place of an array."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _emit_address(context, builder, signature, args)
        # Empty inline assembly makes the address opaque. LLVM would otherwise recompute it, including the
        # multiplication, inside the loops that use it.
        barrier = ir.InlineAsm(ir.FunctionType(address.type, [address.type]), "", "=r,0")
        return builder.call(barrier, [address], attrs=("readnone", "nounwind"))

    return types.CPointer(array.dtype)(array, offset), generate_code


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """Broadcast `scalar` to every lane."""
    return SimdVector(scalar)(scalar), lambda context, builder, signature, args: _emit_broadcast(builder, args[0])


@intrinsic
def make_lane_indices(_: Any) -> Any:
    """Make the int32 vector 0, 1, ..., 15."""
    return SimdVector(types.int32)(), lambda *_: ir.Constant(ir.VectorType(_INT32, LANE_COUNT), list(range(LANE_COUNT)))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Load ``array.flat[offset : offset + 16]``."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer_type = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(_emit_address(context, builder, signature, args), pointer_type), align=1)

    return SimdVector(array.dtype)(array, offset), generate_code


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Store `vector` in ``array.flat[offset : offset + 16]``. Both must have the same dtype."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_emit_address(context, builder, signature, args), args[2].type.as_pointer())
        builder.store(args[2], address, align=1)

    if vector != SimdVector(array.dtype):
        return None
    return types.none(array, offset, vector), generate_code


@intrinsic
def gather(_: Any, pointer: Any, offsets: Any) -> Any:
    """Load ``pointer[offsets]`` for a vector of int32 `offsets`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for lane in map(_INT32, range(LANE_COUNT)):
            offset = builder.zext(builder.extract_element(args[1], lane), ir.IntType(64))
            result = builder.insert_element(result, builder.load(builder.gep(args[0], [offset])), lane)
        return result

    return SimdVector(pointer.dtype)(pointer, offsets), generate_code


@intrinsic
def gather_by_stored_offsets(_: Any, pointer: Any, offset_pointer: Any) -> Any:
    """Load ``pointer[offset_pointer[:16]]``. The offsets must be unsigned."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for lane in map(_INT32, range(LANE_COUNT)):
            offset = builder.zext(builder.load(builder.gep(args[1], [lane])), ir.IntType(64))
            result = builder.insert_element(result, builder.load(builder.gep(args[0], [offset])), lane)
        return result

    return SimdVector(pointer.dtype)(pointer, offset_pointer), generate_code


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Prefetch the cache line of ``array.flat[offset]``. An offset out of bounds is safe."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_emit_address(context, builder, signature, args), cgutils.voidptr_t)
        # The flags request a read, with maximum locality, into the data cache.
        _emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.none(array, offset), generate_code


@intrinsic
def convert_to_float32(_: Any, vector: Any) -> Any:
    """Convert the lanes to float32. Integers must be non-negative, and 32- or 64-bit ones must have a top bit of 0."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if vector.dtype == types.float32:
            return args[0]
        widened = builder.zext(args[0], ir.VectorType(_INT32, LANE_COUNT)) if vector.dtype.bitwidth < 32 else args[0]
        return builder.sitofp(widened, context.get_value_type(signature.return_type))

    return SimdVector(types.float32)(vector), generate_code


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Compute ``left * right + addend`` in float32, with a single rounding."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _emit_call(builder, f"llvm.fma.v{LANE_COUNT}f32", args[0].type, list(args))

    return left(left, right, addend), generate_code


@intrinsic
def accumulate_byte_dot_products(_: Any, sums: Any, byte_pairs: Any, repeated_pair: Any) -> Any:
    """Add to each int16 lane of `sums` the dot product of that lane's two bytes in `byte_pairs` with one other pair.

    `repeated_pair` is an int32 that holds the other pair in both halves. Every byte must be below 128. The sums wrap
    on overflow.
    """

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result, lane_pairs, int32_pair = args
        vector_type = result.type
        cpu_features = context.codegen().magic_tuple()[2].split(",")
        if "+avx2" in cpu_features:  # LLVM does not select this instruction from the portable code below
            broadcast = _emit_broadcast(builder, int32_pair)
            other_pairs = _emit_shuffle(builder, broadcast, broadcast, [0] * (LANE_COUNT // 2))
            byte_vector_type = ir.VectorType(ir.IntType(8), 2 * LANE_COUNT)
            operands = [builder.bitcast(pairs, byte_vector_type) for pairs in (lane_pairs, other_pairs)]
            return builder.add(result, _emit_call(builder, "llvm.x86.avx2.pmadd.ub.sw", vector_type, operands))
        other_pairs = _emit_broadcast(builder, builder.trunc(int32_pair, ir.IntType(16)))
        for extract_byte, operand in ((builder.and_, 255), (builder.lshr, 8)):  # the low byte, then the high byte
            constant = ir.Constant(vector_type, [operand] * LANE_COUNT)
            product = builder.mul(extract_byte(lane_pairs, constant), extract_byte(other_pairs, constant))
            result = builder.add(result, product)
        return result

    return sums(sums, byte_pairs, repeated_pair), generate_code


@intrinsic
def select_lanes(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Select each lane from `if_true` or `if_false`, as ``numpy.where`` does."""
    return if_true(mask, if_true, if_false), lambda context, builder, signature, args: builder.select(*args)


@intrinsic
def pack_mask_bits(_: Any, mask: Any) -> Any:
    """Pack the result of a comparison into a uint64, with lane 0 in the lowest bit."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANE_COUNT)), ir.IntType(64))

    return types.uint64(mask), generate_code


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    """Sum the lanes of a float vector by repeatedly adding its upper half to its lower half."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for half_width in (8, 4, 2, 1):
            lower_half = _emit_shuffle(builder, sums, sums, list(range(half_width)))
            upper_half = _emit_shuffle(builder, sums, sums, list(range(half_width, 2 * half_width)))
            sums = builder.fadd(lower_half, upper_half)
        return builder.extract_element(sums, _INT32(0))

    return vector.dtype(vector), generate_code


@intrinsic
def accumulate_lanes(_: Any, vector: Any) -> Any:
    """Compute the inclusive prefix sums of a float vector's lanes, by doubling the length of the summed ranges."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for width in (1, 2, 4, 8):
            # The upper half of each range adds the last lane of the lower half. Index 16 selects a zero.
            indices = [lane // width * width - 1 if lane & width else LANE_COUNT for lane in range(LANE_COUNT)]
            sums = builder.fadd(sums, _emit_shuffle(builder, sums, ir.Constant(sums.type, None), indices))
        return sums

    return vector(vector), generate_code


@intrinsic
def get_last_lane(_: Any, vector: Any) -> Any:
    """Get lane 15."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], _INT32(LANE_COUNT - 1))

    return vector.dtype(vector), generate_code


@intrinsic
def load_four_columns(_: Any, array: Any, offset: Any) -> Any:
    """Load four adjacent columns of a 16 x 16 matrix as vectors. The first starts at ``array.flat[offset]``."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _emit_address(context, builder, signature, args)
        segment_pointer_type = ir.VectorType(context.get_value_type(array.dtype), 4).as_pointer()

        def load_row_segment(row: int) -> Any:
            row_address = builder.gep(address, [_INT32(row * LANE_COUNT)])
            return builder.load(builder.bitcast(row_address, segment_pointer_type), align=1)

        def concatenate_vectors(left: Any, right: Any) -> Any:
            return _emit_shuffle(builder, left, right, list(range(2 * left.type.count)))

        def load_every_fourth_row(first_row: int) -> Any:
            lower_half = concatenate_vectors(load_row_segment(first_row), load_row_segment(first_row + 4))
            upper_half = concatenate_vectors(load_row_segment(first_row + 8), load_row_segment(first_row + 12))
            return concatenate_vectors(lower_half, upper_half)

        def interleave_vectors(left: Any, right: Any, pattern: tuple[int, ...]) -> Any:
            """Apply `pattern` within each group of four lanes. Shuffles across those groups would be slower."""
            indices = [start + index for start in range(0, LANE_COUNT, 4) for index in pattern]
            return _emit_shuffle(builder, left, right, indices)

        rows = [load_every_fourth_row(first_row) for first_row in range(4)]
        interleaved_pairs = [
            (interleave_vectors(rows[0], rows[1], pattern), interleave_vectors(rows[2], rows[3], pattern))
            for pattern in ((0, 16, 1, 17), (2, 18, 3, 19))
        ]
        columns = [
            interleave_vectors(left, right, pattern)
            for left, right in interleaved_pairs
            for pattern in ((0, 1, 16, 17), (2, 3, 18, 19))
        ]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(SimdVector(array.dtype), 4)(array, offset), generate_code


def _register_operator(
    python_operator: Callable[..., Any], float_instruction: str | None, integer_instruction: str | None
) -> None:
    """Define an operator on vectors by its LLVM instruction or comparison. None leaves that lane type unsupported."""
    is_comparison = float_instruction in ("<", "<=", ">=", "==")

    def get_instruction(vector_type: SimdVector) -> str | None:
        return float_instruction if isinstance(vector_type.dtype, types.Float) else integer_instruction

    @type_callable(python_operator)
    def create_typer(context: Any) -> Any:
        def infer_return_type(left: Any, right: Any) -> Any:
            if isinstance(left, SimdVector) and left == right and get_instruction(left):
                return SimdVector(types.boolean) if is_comparison else left
            return None

        return infer_return_type

    @lower_builtin(python_operator, SimdVector, SimdVector)
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        instruction = get_instruction(signature.args[0])
        if not is_comparison:
            return getattr(builder, str(instruction))(*args)
        if isinstance(signature.args[0].dtype, types.Float):
            return builder.fcmp_ordered(instruction, *args)
        return builder.icmp_signed(instruction, *args)


_register_operator(operator.add, "fadd", "add")
_register_operator(operator.sub, "fsub", "sub")
_register_operator(operator.mul, "fmul", "mul")
_register_operator(operator.truediv, "fdiv", None)
_register_operator(operator.xor, None, "xor")
_register_operator(operator.lshift, None, "shl")
_register_operator(operator.rshift, None, "lshr")
_register_operator(operator.le, "<=", "<=")
_register_operator(operator.lt, "<", "<")
_register_operator(operator.ge, ">=", ">=")
_register_operator(operator.eq, "==", "==")

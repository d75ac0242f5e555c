"""A SIMD type for kernels: the tile of matrix cells that they advance at once.

A tile holds `rows` vectors of `lanes` float values, and LLVM splits it into the
processor's registers. Kernels use tiles with ``+ - * < <= > == &`` and the functions
below, all of which also take plain numbers in place of tiles. A kernel is compiled anew
for each `Shape` that it is given, with `lanes` and `rows` as constants.

Each function's body says in NumPy what it does, and runs under ``NUMBA_DISABLE_JIT=1``.
Its decorator gives the LLVM instructions that compiled kernels use instead.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from llvmlite import binding, ir

from skts._core.batch import FloatArray
from skts._core.jit import Call, TileType, get_vector_width, register_intrinsic

Tile = Annotated[Any, "tile"]
Mask = Annotated[Any, "mask"]

# The most lanes of any shape. So many values fill a cache line.
LANES = 8
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_INDEX = ir.IntType(64)


@dataclass(frozen=True)
class Shape:
    """The size of a tile. It has at most 32 cells, so two masks fit an integer."""

    lanes: int
    rows: int
    itemsize: int = field(default=8, kw_only=True)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a cell: float64, or float32 for an `itemsize` of 4."""
        return np.dtype(f"f{self.itemsize}")

    @cached_property
    def _numba_type_(self) -> TileType:
        return TileType("shape", self.lanes, self.rows, self.itemsize)


@dataclass(frozen=True)
class Buffer(Shape):
    """Memory for tiles of one shape. An index into it counts vectors."""

    vectors: FloatArray


_KINDS: dict[Any, str] = {Tile: "tile", Mask: "mask", FloatArray: "array", None: "none"}
_KINDS |= {kind: kind.__name__.lower() for kind in (Shape, Buffer, int, float, bool)}


def _compile_with[Kernel: Callable[..., Any]](
    emit: Callable[..., Any],
) -> Callable[[Kernel], Kernel]:
    """Have kernels run `emit`'s instructions for a function, typed as annotated."""

    def decorate(function: Kernel) -> Kernel:
        *kinds, result = (_KINDS[kind] for kind in function.__annotations__.values())
        register_intrinsic(function, emit, kinds, result)
        return function

    return decorate


def _make_instruction(name: str, *options: str) -> Callable[..., Any]:
    return lambda call, *values: getattr(call.builder, name)(*options, *values)


def _make_arithmetic(name: str) -> Callable[..., Any]:
    # float32 may fuse a product and a sum. float64 rounds alike on every processor.
    return lambda call, *values: getattr(call.builder, name)(
        *values, flags=["contract"] if call.itemsize == 4 else []
    )


def _make_math_call(name: str) -> Callable[..., Any]:
    return lambda call, *tiles: call.call_intrinsic(
        f"llvm.{name}.v{tiles[0].type.count}f{8 * call.itemsize}", *tiles
    )


register_intrinsic(operator.add, _make_arithmetic("fadd"), ["tile"] * 2, "tile")
register_intrinsic(operator.sub, _make_instruction("fsub"), ["tile"] * 2, "tile")
register_intrinsic(operator.mul, _make_arithmetic("fmul"), ["tile"] * 2, "tile")
register_intrinsic(operator.and_, _make_instruction("and_"), ["mask"] * 2, "mask")
register_intrinsic(
    operator.lt, _make_instruction("fcmp_ordered", "<"), ["tile"] * 2, "mask"
)
register_intrinsic(
    operator.le, _make_instruction("fcmp_ordered", "<="), ["tile"] * 2, "mask"
)
register_intrinsic(
    operator.gt, _make_instruction("fcmp_ordered", ">"), ["tile"] * 2, "mask"
)
register_intrinsic(
    operator.eq, _make_instruction("fcmp_ordered", "=="), ["tile"] * 2, "mask"
)


# --- Memory ---


def _emit_buffer(call: Call, shape: Any, array: Any) -> Any:
    builder, (address, size) = call.builder, array
    position = builder.udiv(builder.ptrtoint(address, _INDEX), _INDEX(call.itemsize))
    padding = builder.and_(builder.neg(position), _INDEX(LANES - 1))
    return call.make_buffer(builder.gep(address, [padding]), builder.sub(size, padding))


@_compile_with(_emit_buffer)
def view_buffer(shape: Shape, array: FloatArray) -> Buffer:
    """View a flat array from an aligned address on. It needs `LANES` spare values.

    The array must be an argument of the kernel, since a buffer does not keep it alive.
    """
    values = array[-array.ctypes.data // array.itemsize % LANES :]
    vectors = values[: len(values) - len(values) % shape.lanes]
    vectors = vectors.reshape(-1, shape.lanes)
    return Buffer(shape.lanes, shape.rows, vectors, itemsize=shape.itemsize)


def allocate_aligned(size: int) -> FloatArray:
    """Return `size` zeros and `LANES` spare ones, of which `view_buffer` skips none."""
    array = np.zeros(size + 2 * LANES)
    return array[-array.ctypes.data // array.itemsize % LANES :][: size + LANES]


def _emit_slice(call: Call, parent: Any, index: Any, size: Any) -> Any:
    first, size = (call.builder.mul(n, _INDEX(call.lanes)) for n in (index, size))
    return call.make_buffer(call.get_address(parent, first, size), size)


@_compile_with(_emit_slice)
def slice_buffer(parent: Buffer, index: int, size: int) -> Buffer:
    """View `size` vectors of a buffer, from `index` on."""
    return replace(parent, vectors=parent.vectors[index : index + size])


def _emit_address(call: Call, buffer: Any, index: Any, lane: Any, size: int = 1) -> Any:
    first = call.builder.add(call.builder.mul(index, _INDEX(call.lanes)), lane)
    return call.get_address(buffer, first, _INDEX(size))


def _emit_vector_address(call: Call, buffer: Any, index: Any, count: int) -> Any:
    kind = ir.VectorType(call.element, count * call.lanes)
    address = _emit_address(call, buffer, index, _INDEX(0), kind.count)
    return call.builder.bitcast(address, kind.as_pointer())


def _cast_to_integers(call: Call, tile: Any) -> Any:
    integer = ir.IntType(8 * call.itemsize)
    return call.builder.bitcast(tile, ir.VectorType(integer, tile.type.count))


def _make_indices(indices: Sequence[int]) -> Any:
    return ir.VectorType(ir.IntType(32), len(indices))(list(indices))


def _select_rows(call: Call, first: Any, second: Any, rows: Iterable[int]) -> Any:
    """Return some rows of two tiles, of which the second continues the first."""
    cells = [row * call.lanes + lane for row in rows for lane in range(call.lanes)]
    return call.builder.shuffle_vector(first, second, _make_indices(cells))


@_compile_with(lambda call, *args: call.builder.load(_emit_address(call, *args)))
def load_scalar(buffer: Buffer, index: int, lane: int) -> float:
    """Read one number."""
    return float(buffer.vectors[index, lane])


def _emit_store_scalar(
    call: Call, buffer: Any, index: Any, lane: Any, value: Any
) -> None:
    # LLVM leaves a loop of atomic stores alone; it would vectorise others, at a loss.
    address = _emit_address(call, buffer, index, lane)
    call.builder.store_atomic(value, address, "unordered", call.itemsize)


@_compile_with(_emit_store_scalar)
def store_scalar(buffer: Buffer, index: int, lane: int, value: float) -> None:
    """Write one number."""
    buffer.vectors[index, lane] = value


def _emit_load(call: Call, buffer: Any, index: Any) -> Any:
    return call.builder.load(
        _emit_vector_address(call, buffer, index, call.rows), align=call.itemsize
    )


@_compile_with(_emit_load)
def load(buffer: Buffer, index: int) -> Tile:
    """Read consecutive vectors."""
    return buffer.vectors[index : index + buffer.rows].copy()


def _emit_repeat(call: Call, buffer: Any, index: Any) -> Any:
    vector = call.builder.load(
        _emit_vector_address(call, buffer, index, 1), align=call.itemsize
    )
    return _select_rows(call, vector, vector, [0] * call.rows)


@_compile_with(_emit_repeat)
def repeat(buffer: Buffer, index: int) -> Tile:
    """Read one vector into every row."""
    return buffer.vectors[[index] * buffer.rows]


@_compile_with(
    lambda call, tile, *args: _select_rows(
        call, tile, _emit_repeat(call, *args), range(1, call.rows + 1)
    )
)
def append(tile: Tile, buffer: Buffer, index: int) -> Tile:
    """Drop the first vector, and read a new last one."""
    return np.concatenate([tile[1:], buffer.vectors[index, None]])


@_compile_with(
    lambda call, tile, *args: _select_rows(
        call, _emit_repeat(call, *args), tile, range(call.rows - 1, 2 * call.rows - 1)
    )
)
def prepend(tile: Tile, buffer: Buffer, index: int) -> Tile:
    """Drop the last vector, and read a new first one."""
    return np.concatenate([buffer.vectors[index, None], tile[:-1]])


def _make_store(row_slice: slice) -> Callable[..., None]:
    def emit(call: Call, buffer: Any, index: Any, tile: Any) -> None:
        rows = range(call.rows)[row_slice]
        address = _emit_vector_address(call, buffer, index, len(rows))
        values = _select_rows(call, tile, tile, rows)
        values = call.builder.fptrunc(
            values, ir.VectorType(call.element, values.type.count)
        )
        call.builder.store(values, address, align=call.itemsize)

    return emit


@_compile_with(_make_store(slice(None)))
def store(buffer: Buffer, index: int, tile: Tile) -> None:
    """Write consecutive vectors. A float32 buffer rounds a float64 tile."""
    buffer.vectors[index : index + buffer.rows] = tile


@_compile_with(_make_store(slice(1)))
def store_first(buffer: Buffer, index: int, tile: Tile) -> None:
    """Write the first vector."""
    buffer.vectors[index] = tile[0]


@_compile_with(_make_store(slice(-1, None)))
def store_last(buffer: Buffer, index: int, tile: Tile) -> None:
    """Write the last vector."""
    buffer.vectors[index] = tile[-1]


# --- Arithmetic ---


@_compile_with(lambda call, shape, value: value)
def full(shape: Shape, value: Tile) -> Tile:
    """Return a tile of one number."""
    return np.full((shape.rows, shape.lanes), value, dtype=shape.dtype)


@_compile_with(
    lambda call, shape, first: call.builder.fadd(
        first,
        first.type([float(index // call.lanes) for index in range(first.type.count)]),
    )
)
def arange(shape: Shape, first: Tile) -> Tile:
    """Return a tile whose vectors hold ``first``, ``first + 1`` and so on."""
    return full(shape, first) + np.arange(shape.rows, dtype=shape.dtype)[:, None]


@_compile_with(_make_instruction("extract_element"))
def get_item(tile: Tile, position: int) -> float:
    """Return the cell at ``row * lanes + lane``."""
    return float(tile.flat[position])


@_compile_with(_make_instruction("select"))
def where(mask: Mask, chosen: Tile, other: Tile) -> Tile:
    """Pick cell by cell."""
    return np.where(mask, chosen, other)


def _emit_bits(call: Call, mask: Any) -> Any:
    builder, size = call.builder, mask.type.count
    if get_vector_width() != 4 or (size, call.itemsize) != (16, 8):
        return builder.zext(builder.bitcast(mask, ir.IntType(size)), _INDEX)
    # For AVX2, LLVM would narrow the flags by slow shuffles across half registers.
    binding.initialize_native_asmparser()
    flags, bits = builder.sext(mask, ir.VectorType(_INDEX, size)), _INDEX(0)
    kind = ir.FunctionType(_INDEX, [ir.VectorType(_INDEX, 4)])
    for first in range(0, size, 4):
        cells = _make_indices(range(first, first + 4))
        register = builder.shuffle_vector(flags, flags, cells)
        part = builder.asm(kind, "vmovmskpd $1, ${0:k}", "=r,x", [register], False)
        bits = builder.or_(bits, builder.shl(part, _INDEX(first)))
    return bits


@_compile_with(_emit_bits)
def to_bits(mask: Mask) -> int:
    """Return an integer whose bit ``row * lanes + lane`` is that cell's flag."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


@_compile_with(
    lambda call, mask: call.builder.icmp_unsigned(
        "!=",
        flags := call.builder.bitcast(mask, ir.IntType(mask.type.count)),
        flags.type(0),
    )
)
def is_any(mask: Mask) -> bool:
    """Tell whether any cell of a mask is set."""
    return bool(mask.any())


def _make_select(symbol: str) -> Callable[..., Any]:
    return lambda call, a, b: call.builder.select(
        call.builder.fcmp_ordered(symbol, a, b), a, b
    )


@_compile_with(_make_select("<"))
def minimum(a: Tile, b: Tile) -> Tile:
    """Return the smaller of each two cells."""
    return np.where(a < b, a, b)


@_compile_with(_make_select(">"))
def maximum(a: Tile, b: Tile) -> Tile:
    """Return the larger of each two cells."""
    return np.where(a > b, a, b)


def _emit_integer_maximum(call: Call, a: Any, b: Any) -> Any:
    builder, integers = call.builder, [_cast_to_integers(call, tile) for tile in (a, b)]
    larger = builder.select(builder.icmp_signed(">", *integers), *integers)
    return builder.bitcast(larger, a.type)


@_compile_with(_emit_integer_maximum)
def maximum_by_bits(a: Tile, b: Tile) -> Tile:
    """Return `maximum`, if `b` is not negative. For float32 it spares the adders."""
    return np.maximum(a, b)


def _make_reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(call: Call, tile: Any) -> Any:
        while half := tile.type.count // 2:
            halves = (_make_indices(range(first, first + half)) for first in (0, half))
            tile = combine(
                call, *(call.builder.shuffle_vector(tile, tile, h) for h in halves)
            )
        return call.builder.extract_element(tile, _INDEX(0))

    return emit


@_compile_with(_make_reduction(_make_select("<")))
def reduce_min(tile: Tile) -> float:
    """Return the smallest cell."""
    return float(tile.min())


@_compile_with(_make_reduction(_make_instruction("fadd")))
def reduce_sum(tile: Tile) -> float:
    """Return the sum of the cells, added in an unspecified order."""
    return float(tile.sum())


@_compile_with(_make_math_call("fmuladd"))
def multiply_add(a: Tile, b: Tile, c: Tile) -> Tile:
    """Return ``a * b + c``, in one instruction where there is one."""
    return a * b + c


@_compile_with(_make_math_call("fabs"))
def absolute(tile: Tile) -> Tile:
    """Return the magnitude of each cell."""
    return np.abs(tile)


@_compile_with(lambda call, tile: call.builder.fdiv(tile.type(1.0), tile))
def reciprocal(tile: Tile) -> Tile:
    """Return ``1 / tile``."""
    return 1 / tile


@_compile_with(_make_math_call("sqrt"))
def sqrt(tile: Tile) -> Tile:
    """Return the square root of each cell."""
    return np.sqrt(tile)


@_compile_with(_make_math_call("rint"))
def rint(tile: Tile) -> Tile:
    """Round each cell to an integer."""
    return np.rint(tile)


@_compile_with(
    lambda call, flag: call.call_intrinsic("llvm.expect.i1", flag, flag.type(0))
)
def unlikely(condition: bool) -> bool:
    """Return `condition`, and have its branch laid out off the straight path."""
    return condition


def _emit_empty_assembly(call: Call) -> None:
    binding.initialize_native_asmparser()
    call.builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], True)


@_compile_with(_emit_empty_assembly)
def disable_unrolling() -> None:
    """Keep LLVM from unrolling or vectorising the loop that calls this.

    Both cost compile time, and lose on short loops and those that fill the registers.
    """


# --- Mantissas and exponents, of float64 only ---

# Adding an integer to this leaves the number in the lowest bits.
_LOW_BITS = 1.5 * 2.0**_MANTISSA_BITS


def _emit_ldexp(call: Call, tile: Any, exponent: Any) -> Any:
    builder = call.builder
    integer = _cast_to_integers(call, builder.fadd(exponent, tile.type(_LOW_BITS)))
    shifted = builder.shl(integer, integer.type(_MANTISSA_BITS))
    return builder.bitcast(
        builder.add(_cast_to_integers(call, tile), shifted), tile.type
    )


@_compile_with(_emit_ldexp)
def ldexp(tile: Tile, exponent: Tile) -> Tile:
    """Return ``tile * 2 ** exponent``, for integer exponents and normal numbers."""
    return np.ldexp(tile, exponent.astype(int))


def _emit_exponent(call: Call, tile: Any) -> Any:
    builder, integers = call.builder, _cast_to_integers(call, tile)
    biased = builder.lshr(integers, integers.type(_MANTISSA_BITS))
    added = builder.or_(biased, _cast_to_integers(call, tile.type(_LOW_BITS)))
    excess = tile.type(_LOW_BITS + _EXPONENT_BIAS)
    return builder.fsub(builder.bitcast(added, tile.type), excess)


@_compile_with(_emit_exponent)
def get_exponent(tile: Tile) -> Tile:
    """Return ``floor(log2(tile))`` for positive cells."""
    return np.frexp(tile)[1] - 1.0


def _emit_mantissa(call: Call, tile: Any) -> Any:
    builder, integers = call.builder, _cast_to_integers(call, tile)
    fraction = builder.and_(integers, integers.type(2**_MANTISSA_BITS - 1))
    ones = _cast_to_integers(call, tile.type(1.0))
    return builder.bitcast(builder.or_(fraction, ones), tile.type)


@_compile_with(_emit_mantissa)
def get_mantissa(tile: Tile) -> Tile:
    """Return ``tile / 2 ** get_exponent(tile)``, which lies in [1, 2)."""
    return 2 * np.frexp(tile)[0]

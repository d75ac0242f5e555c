"""The bridge to Numba, and the only file that imports it.

`jit` and `helper` compile Python. The rest teaches Numba the types of `tiles`.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from inspect import ismodule
from itertools import product
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import binding, ir
from numba import extending, types
from numba.core import caching, cgutils, imputils, registry
from numba.core.typing import templates

from skts._core.version import __version__

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Raised by a cache file that a crash has truncated.
_CORRUPTION_ERRORS = EOFError, pickle.UnpicklingError


def jit[Kernel: Callable[..., Any]](kernel: Kernel) -> Kernel:
    """Compile `kernel` on its first call, free of the GIL and cached on disk.

    The cache is keyed on the kernel's file, and on the modules of skts which that file
    imports by name. So a kernel calls code of another file only through its module, as
    in ``tiles.load``.
    """
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(kernel)
    if dispatcher is not kernel:  # they are identical under NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # no cache directory is writable
            dispatcher._cache = _KernelCache(kernel)
    return cast(Kernel, dispatcher)


class _KernelCache(caching.FunctionCache):
    """Numba's cache, keyed on shared source files too. I/O errors are cache misses."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel)
        # Numba compares the version before it unpickles the index, whose types may no
        # longer exist.
        self._cache_file._version += _hash_shared_sources(kernel.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            try:
                return super().load_overload(signature, context)
            except _CORRUPTION_ERRORS:
                self._delete_files()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, *_CORRUPTION_ERRORS):
            # Numba writes the index first. If writing the code then failed, the new
            # index would point to a file of outdated code.
            if not self._cache_file._load_index():
                self._delete_files()
            super().save_overload(signature, compiled)

    def _delete_files(self) -> None:
        for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*nb[ic]"):
            path.unlink(missing_ok=True)


@cache
def _hash_shared_sources(module_name: str) -> str:
    """Hash the version, this file, and the skts modules in a module's namespace."""
    digest = hashlib.sha256(__version__.encode())
    namespace = getattr(sys.modules.get(module_name), "__dict__", {})
    names = {value.__name__ for value in namespace.values() if ismodule(value)}
    for name in sorted(names | {__name__}):
        if name.startswith("skts."):
            spec: Any = sys.modules[name].__spec__
            digest.update(spec.loader.get_data(spec.origin))
    return digest.hexdigest()


def helper[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Mark a function that only kernels call. It compiles faster than a kernel."""
    register = extending.register_jitable(forceinline=True, **_OPTIONS)
    return cast(Kernel, register(function))


@cache
def get_vector_width() -> int:
    """Return how many float64 fit a register of the processor that Numba targets."""
    # Numba's cache is keyed by this same description of the processor.
    triple, name, features = registry.cpu_target.target_context.codegen().magic_tuple()
    target = binding.Target.from_triple(triple)
    # A processor's name implies features that are not listed, so LLVM is asked.
    machine = target.create_target_machine(name, features)
    probe = """define <8 x double> @twice(<8 x double> %x) {
        %sum = fadd <8 x double> %x, %x
        ret <8 x double> %sum
    }"""
    assembly = machine.emit_assembly(binding.parse_assembly(probe))
    return 8 if "zmm" in assembly else 4 if "ymm" in assembly else 2


class TileType(types.Type):
    """Numba's type for a "shape", "buffer", "tile" or "mask" of one tile shape."""

    def __init__(self, kind: str, lanes: int, rows: int, itemsize: int) -> None:
        self.kind, self.lanes, self.rows, self.itemsize = kind, lanes, rows, itemsize
        super().__init__(f"{kind}{lanes}x{rows}x{itemsize}")


_LLVM_FLOATS = {4: ir.FloatType(), 8: ir.DoubleType()}
_SCALAR_TYPES = {
    "int": types.intp,
    "float": types.float64,
    "bool": types.boolean,
    "none": types.none,
}


@extending.register_model(TileType)
class _TileModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, tile_type: TileType) -> None:
        size = tile_type.lanes * tile_type.rows
        element = _LLVM_FLOATS[tile_type.itemsize]
        llvm_types = {
            "shape": cgutils.int8_t,  # unused, since the type holds the dimensions
            # The address of the first value, and the number of values.
            "buffer": ir.LiteralStructType([element.as_pointer(), cgutils.intp_t]),
            "tile": ir.VectorType(element, size),
            "mask": ir.VectorType(ir.IntType(1), size),
        }
        super().__init__(manager, tile_type, llvm_types[tile_type.kind])


extending.unbox(TileType)(lambda *_: extending.NativeValue(cgutils.int8_t(0)))
imputils.lower_constant(TileType)(lambda *_: cgutils.int8_t(0))


@extending.infer_getattr
class _TileAttributes(templates.AttributeTemplate):
    key = TileType

    def generic_resolve(self, tile_type: TileType, name: str) -> Any:
        return types.intp if name in ("lanes", "rows", "itemsize") else None


@extending.lower_getattr_generic(TileType)
def _lower_attribute(
    context: Any, builder: Any, tile_type: TileType, value: Any, name: str
) -> Any:
    return cgutils.intp_t(getattr(tile_type, name))


class Call:
    """A call that is being compiled: LLVM's `builder`, and the arguments' shape."""

    def __init__(self, context: Any, builder: Any, arg_types: Sequence[Any]) -> None:
        self._context, self.builder = context, builder
        shape = _find_tile_type(arg_types)
        self.lanes, self.rows, self.itemsize = shape.lanes, shape.rows, shape.itemsize
        self.element = _LLVM_FLOATS[shape.itemsize]

    def make_buffer(self, address: Any, n_values: Any) -> Any:
        """Return the buffer of `n_values` at `address`."""
        return cgutils.make_anonymous_struct(self.builder, [address, n_values])

    def get_address(self, buffer: Any, first: Any, n_values: Any) -> Any:
        """Return the address of ``buffer[first]``. NUMBA_BOUNDSCHECK checks it."""
        builder = self.builder
        address, size = cgutils.unpack_tuple(builder, buffer, 2)
        if self._context.enable_boundscheck:
            limit = builder.add(builder.sub(size, n_values), size.type(1))
            cgutils.do_boundscheck(self._context, builder, first, limit)
        return builder.gep(address, [first], inbounds=True)

    def call_intrinsic(self, name: str, *values: Any) -> Any:
        """Call an LLVM intrinsic, whose result has its first argument's type."""
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, values)

    def convert_argument(self, value: Any, arg_type: Any, kind: str) -> Any:
        """Return an argument as the `kind` that an operation takes."""
        context, builder = self._context, self.builder
        if isinstance(arg_type, TileType):
            return value
        if kind == "array":
            array = context.make_array(arg_type)(context, builder, value)
            return array.data, array.nitems
        if kind not in ("tile", "float"):
            return context.cast(builder, value, arg_type, _SCALAR_TYPES[kind])
        float_type = types.float32 if self.itemsize == 4 else types.float64
        number = context.cast(builder, value, arg_type, float_type)
        if kind == "float":
            return number
        size, index = self.lanes * self.rows, ir.IntType(32)
        tile = ir.VectorType(self.element, size)(ir.Undefined)
        tile = builder.insert_element(tile, number, index(0))
        return builder.shuffle_vector(tile, tile, ir.VectorType(index, size)(0))


def _find_tile_type(arg_types: Sequence[Any]) -> TileType:
    tile_types = (item for item in arg_types if isinstance(item, TileType))
    return next(tile_types, TileType("shape", 0, 0, 8))


def register_intrinsic(
    function: Any, emit: Callable[..., Any], kinds: Sequence[str], result: str
) -> None:
    """Compile calls of `function` into the instructions of ``emit(call, *arguments)``.

    `kinds` names the kinds of its parameters. A number may stand for a tile.
    """
    takes_tiles = not set(kinds) <= set(_SCALAR_TYPES)

    class Typing(templates.AbstractTemplate):
        key = function

        def generic(self, arg_types: Sequence[Any], keywords: Any) -> Any:
            shape = _find_tile_type(arg_types)
            if len(arg_types) != len(kinds) or (takes_tiles and not shape.lanes):
                return None
            tile_type = TileType(result, shape.lanes, shape.rows, shape.itemsize)
            return templates.signature(_SCALAR_TYPES.get(result, tile_type), *arg_types)

    templates.infer_global(function, types.Function(Typing))

    def lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        call = Call(context, builder, signature.args)
        value = emit(call, *map(call.convert_argument, values, signature.args, kinds))
        if result == "float":
            return builder.fpext(value, ir.DoubleType())
        return context.get_dummy_value() if result == "none" else value

    accepted = {"tile": (TileType, types.Number), "array": (types.Array,)}
    accepted |= dict.fromkeys(_SCALAR_TYPES, (types.Number, types.Boolean))
    for pattern in product(*(accepted.get(kind, (TileType,)) for kind in kinds)):
        if TileType in pattern or not takes_tiles:
            extending.lower_builtin(function, *pattern)(lower_call)

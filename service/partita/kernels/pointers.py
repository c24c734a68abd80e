"""Raw addresses into arrays. Indexing a pointer skips the test for a negative index, which halves a tight loop."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from partita.kernels.compiler import intrinsic


@intrinsic
def at(_: Any, array: Any, *indices: Any) -> Any:
    """The address of `array[*indices]` in a C-contiguous array; indices left out are 0."""
    packed = types.StarArgTuple.from_types(
        indices[0] if indices and isinstance(indices[0], types.BaseTuple) else indices
    )

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = cgutils.unpack_tuple(builder, args[1])
        position = [context.cast(builder, value, kind, types.intp) for value, kind in zip(given, packed, strict=True)]
        position += [context.get_constant(types.intp, 0)] * (array.ndim - len(position))
        return cgutils.get_item_pointer(
            context, builder, array, context.make_array(array)(context, builder, args[0]), position
        )

    return (types.CPointer(array.dtype)(array, packed), emit) if array.layout == "C" else None


@intrinsic
def prefetch(_: Any, pointer: Any, offset: Any) -> Any:
    """Ask for the cache line of `pointer[offset]`. An address outside the array is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(pointer, types.intp), emit


@intrinsic(prefer_literal=True)
def stack(_: Any, dtype: Any, count: Any) -> Any:
    """Room for a constant `count` of numbers, unset, on a cache line, until the kernel returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(context.get_data_type(dtype.instance_type), count.literal_value)
        room.align = 64
        return room

    return types.CPointer(dtype.instance_type)(dtype, count), emit


@intrinsic
def as_type(_: Any, pointer: Any, dtype: Any) -> Any:
    """The same address, holding another type."""
    target = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return target(pointer, dtype), emit


@intrinsic
def after(_: Any, pointer: Any, offset: Any) -> Any:
    """The address of `pointer[offset]`."""
    return pointer(pointer, types.intp), lambda context, builder, signature, args: builder.gep(args[0], [args[1]])

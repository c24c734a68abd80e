"""An explicit SIMD vector for Numba.

A `Lanes` value holds LANES numbers. `+ - * / < <= > >= == & |` work lane by lane; a scalar operand is converted to
the lanes' type and repeated. LLVM maps the vectors to whatever registers the target has. Nothing is reordered or fused
unless asked for, so a result does not depend on where a function was inlined.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from partita.kernels.compiler import intrinsic


def _register_lanes() -> int:
    chosen = config.CPU_FEATURES  # type: ignore[attr-defined]
    features = (get_host_cpu_features() if chosen is None else chosen).split(",")
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 4


# Two registers of float32: a tile of four such vectors keeps both multiply units busy and still fits the register file.
LANES = 2 * _register_lanes()

_WORD = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _pick(builder: Any, vector: Any, positions: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(positions))(list(positions)))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    scalar = context.cast(builder, value, kind, lanes.dtype)
    return _pick(
        builder, builder.insert_element(context.get_value_type(lanes)(None), scalar, _WORD(0)), [0] * lanes.count
    )


def _call(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    symbol = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(vector, [vector] * len(operands))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), operands)


def _compare(builder: Any, lanes: Lanes, symbol: str, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if lanes.is_float else builder.icmp_signed)(symbol, a, b)


def _lanewise(build: Callable[..., Any], *kinds: Any, dtype: Any = None) -> Any:
    """The signature and code of `build(builder, lanes, *vectors)`, or None unless the vector operands agree in type."""
    vectors = {kind for kind in kinds if isinstance(kind, Lanes)}
    if len(vectors) != 1:
        return None
    lanes = vectors.pop()

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [_spread(context, builder, value, kind, lanes) for value, kind in zip(args, kinds, strict=True)]
        return build(builder, lanes, *operands)

    return Lanes(dtype or lanes.dtype, lanes.count)(*kinds), emit


def _define_operator(operation: Any, build: Callable[..., Any], dtype: Any = None) -> None:
    def result_type(a: Any, b: Any) -> Any:
        typed = _lanewise(build, a, b, dtype=dtype)
        return typed and typed[0].return_type

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _lanewise(build, *signature.args)[1](context, builder, signature, args)

    type_callable(operation)(lambda _: result_type)
    for operands in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(operation, *operands)(lower)


def _instruction(on_floats: str, on_integers: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: getattr(builder, on_floats if lanes.is_float else on_integers)(a, b)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: _compare(builder, lanes, symbol, a, b)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: builder.select(_compare(builder, lanes, symbol, a, b), a, b)


_define_operator(operator.add, _instruction("fadd", "add"))
_define_operator(operator.sub, _instruction("fsub", "sub"))
_define_operator(operator.mul, _instruction("fmul", "mul"))
_define_operator(operator.truediv, _instruction("fdiv", "sdiv"))
_define_operator(operator.and_, _instruction("and_", "and_"))
_define_operator(operator.or_, _instruction("or_", "or_"))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), types.boolean)


def _address(context: Any, builder: Any, lanes: Lanes, pointer: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), context.get_value_type(lanes).as_pointer())


def loader(count: int) -> Any:
    """A function `(pointer, offset)` that reads `count` neighbouring numbers as a vector."""

    @intrinsic
    def load(_: Any, pointer: Any, offset: Any) -> Any:
        lanes = Lanes(pointer.dtype, count)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, lanes, *args), align=1)

        return lanes(pointer, types.intp), emit

    return load


load = loader(LANES)


@intrinsic
def gather(_: Any, pointer: Any, offsets: Any) -> Any:
    """The vector of `pointer[offsets[0]]` to `pointer[offsets[LANES - 1]]`."""
    lanes = Lanes(pointer.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(lanes)(None)
        for position in map(_WORD, range(LANES)):
            offset = builder.load(builder.gep(args[1], [position]))
            vector = builder.insert_element(vector, builder.load(builder.gep(args[0], [offset])), position)
        return vector

    return lanes(pointer, offsets), emit


@intrinsic
def store(_: Any, pointer: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, value, *args[:2]), align=1)

    return (types.void(pointer, types.intp, value), emit) if pointer.dtype == value.dtype else None


def splatter(count: int) -> Any:
    """A function that makes a vector of `count` copies of a scalar, in the scalar's type."""

    @intrinsic
    def splat(_: Any, value: Any) -> Any:
        lanes = Lanes(value, count)
        return lanes(value), lambda context, builder, signature, args: _spread(context, builder, args[0], value, lanes)

    return splat


splat = splatter(LANES)


@intrinsic
def transpose_square(_: Any, source: Any, target: Any) -> Any:
    """Turn 8 x 8 numbers, row after row at `source`, into eight columns that start LANES apart at `target`."""
    lanes = Lanes(source.dtype, 8)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lines = [builder.load(_address(context, builder, lanes, args[0], _WORD(8 * i)), align=1) for i in range(8)]
        for size in (4, 2, 1):
            lower = [j + 8 - size if j & size else j for j in range(8)]
            masks = [ir.VectorType(_WORD, 8)([j + shift for j in lower]) for shift in (0, size)]
            lines = [builder.shuffle_vector(lines[i & ~size], lines[i | size], masks[i & size > 0]) for i in range(8)]
        for i, line in enumerate(lines):
            builder.store(line, _address(context, builder, lanes, args[1], _WORD(LANES * i)), align=1)

    return types.void(source, target), emit


@intrinsic
def lane(_: Any, vector: Any, position: Any) -> Any:
    """One number of a vector. Quick only where `position` is a constant."""
    return vector.dtype(vector, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can."""
    return _lanewise(lambda builder, lanes, *operands: _call(builder, "fmuladd", *operands), a, b, c)


def _add_neighbours(builder: Any, vector: Any) -> Any:
    count = vector.type.count
    return builder.add(_pick(builder, vector, range(0, count, 2)), _pick(builder, vector, range(1, count, 2)))


@intrinsic
def add_neighbours(_: Any, vector: Any) -> Any:
    """Half as many integers: the sums of lanes 0 and 1, of lanes 2 and 3, and so on."""
    half = Lanes(vector.dtype, vector.count // 2)
    return half(vector), lambda context, builder, signature, args: _add_neighbours(builder, args[0])


@intrinsic
def multiply_pairs(_: Any, vector: Any, packed: Any) -> Any:
    """The int16 in an int32 vector times those packed in an integer, repeated; each lane sums its two products.

    One instruction on x86.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        repeated = _spread(context, builder, args[1], packed, Lanes(packed, vector.count * 32 // packed.bitwidth))
        shorts, words = (ir.VectorType(ir.IntType(width), 2 * vector.count) for width in (16, 32))
        factors = [builder.sext(builder.bitcast(value, shorts), words) for value in (args[0], repeated)]
        return _add_neighbours(builder, builder.mul(*factors))

    return vector(vector, packed), emit


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane; `b` where either is NaN."""
    return _lanewise(_choice("<"), a, b)


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    return _lanewise(_choice(">"), a, b)


@intrinsic
def root(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, lanes, vector: _call(builder, "sqrt", vector), a)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, lanes, vector: _call(builder, "fabs", vector), a)


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    typed = _lanewise(lambda builder, lanes, *operands: operands, then, otherwise)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *typed[1](context, builder, signature, args[1:]))

    return typed and (typed[0].return_type(mask, then, otherwise), emit)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """The same values as another type: `convert(v, np.float64)`. From or to a float; to an integer it truncates."""
    target = Lanes(dtype.instance_type, vector.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        widens = target.dtype.bitwidth > vector.dtype.bitwidth
        cast = builder.fpext if widens else builder.fptrunc
        if vector.is_float != target.is_float:
            cast = builder.fptosi if vector.is_float else builder.sitofp
        return args[0] if target == vector else cast(args[0], context.get_value_type(target))

    return target(vector, dtype), emit


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another type of the same width."""
    target = Lanes(dtype.instance_type, vector.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return target(vector, dtype), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, count = args[0], vector.count
            while count > 1:
                count //= 2
                low, high = _pick(builder, value, range(count)), _pick(builder, value, range(count, 2 * count))
                value = combine(builder, vector, low, high)
            return builder.extract_element(value, _WORD(0))

        return vector.dtype(vector), emit

    return reduce


lowest = _reduction(_choice("<"))
total = _reduction(_instruction("fadd", "add"))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's result as an integer whose bit i is lane i."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def first_bit(_: Any, value: Any) -> Any:
    """The position of the lowest set bit; `value &= value - 1` then clears it."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def count_bits(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])

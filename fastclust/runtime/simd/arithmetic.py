"""Lane-by-lane operations. The named ones also take plain scalars."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from fastclust.runtime.cpu import BYTE_PRODUCTS, WORDS
from fastclust.runtime.simd.vector import (
    Typed,
    VectorType,
    broadcast,
    by_register,
    call_llvm,
    call_target,
    common_type,
    from_rows,
    shuffle,
    to_rows,
)

type Instruction = Callable[..., Any]  # (builder, *rows) -> row


def _emitter(instruction: Instruction) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = common_type(*signature.args)
        operands = list(zip(values, signature.args, strict=True))
        if not isinstance(kind, VectorType):
            return instruction(builder, *(context.cast(builder, *each, kind) for each in operands))
        columns = [broadcast(context, builder, *each, kind) for each in operands]
        return from_rows(
            builder, [instruction(builder, *rows) for rows in zip(*columns, strict=True)]
        )

    return emit


def lanewise(instruction: Instruction, *operands: Any) -> Typed:
    return common_type(*operands)(*operands), _emitter(instruction)


def _is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def _arithmetic(on_floats: str, on_integers: str) -> Instruction:
    return lambda builder, a, b: getattr(builder, on_floats if _is_float(a) else on_integers)(a, b)


def _comparison(symbol: str) -> Instruction:
    """As in Python, only `!=` holds for NaN. Integer lanes compare as signed."""
    on_floats = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"
    return lambda builder, a, b: getattr(builder, on_floats if _is_float(a) else "icmp_signed")(
        symbol, a, b
    )


def _define(function: Any, instruction: Instruction, *, gives_mask: bool = False) -> None:
    """Teach Numba an operator directly: an `@overload` would compile a function for each use."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, operands: Any, _: Any) -> Any:
            if not any(isinstance(operand, VectorType) for operand in operands):
                return None
            kind = common_type(*operands)
            return (kind.of(types.boolean) if gives_mask else kind)(*operands)

    infer_global(function)(Typing)
    for pattern in (
        [VectorType],
        [VectorType, VectorType],
        [VectorType, types.Number],
        [types.Number, VectorType],
    ):
        lower_builtin(function, *pattern)(_emitter(instruction))


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "xor": ("", "xor"),
    "lshift": ("", "shl"),
    "rshift": ("", "lshr"),
}.items():
    _define(getattr(operator, f"__{_name}__"), _arithmetic(*_instructions))
    _define(getattr(operator, f"__i{_name}__"), _arithmetic(*_instructions))
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define(getattr(operator, _name), _comparison(_symbol), gives_mask=True)
_define(operator.neg, lambda builder, a: builder.fneg(a))
_define(operator.invert, lambda builder, a: builder.not_(a))
_define(abs, lambda builder, a: call_llvm(builder, "fabs", a))


def _pick(symbol: str) -> Instruction:
    return lambda builder, a, b: builder.select(_comparison(symbol)(builder, a, b), a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Typed:
    """`a` if `a < b`, else `b`: one instruction on x86."""
    return lanewise(_pick("<"), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Typed:
    """`a` if `a > b`, else `b`."""
    return lanewise(_pick(">"), a, b)


@intrinsic
def sqrt(_: Any, a: Any) -> Typed:
    return lanewise(lambda builder, row: call_llvm(builder, "sqrt", row), a)


@intrinsic
def muladd(_: Any, a: Any, b: Any, c: Any) -> Typed:
    """`a * b + c`, rounded once or twice as the CPU prefers. For filters only."""
    return lanewise(lambda builder, *rows: call_llvm(builder, "fmuladd", *rows), a, b, c)


@intrinsic
def add_squared_difference(_: Any, total: Any, a: Any, b: Any) -> Typed:
    """`muladd(a - b, a - b, total)` a row at a time, so that no block of differences spills."""

    def instruction(builder: Any, total: Any, a: Any, b: Any) -> Any:
        difference = builder.fsub(a, b)
        return call_llvm(builder, "fmuladd", difference, difference, total)

    return lanewise(instruction, total, a, b)


def _add_narrow_products(
    builder: Any, total: Any, a: Any, b: Any, parts: int, widening: str
) -> Any:
    """Each 32-bit lane is `parts` integers. Those of `b` are signed, and `widening` reads `a`'s."""
    count = parts * total.type.count
    narrow, words = (ir.VectorType(ir.IntType(width), count) for width in (32 // parts, 32))
    products = builder.mul(
        getattr(builder, widening)(builder.bitcast(a, narrow), words),
        builder.sext(builder.bitcast(b, narrow), words),
    )
    terms = (shuffle(builder, products, products, range(at, count, parts)) for at in range(parts))
    return builder.add(total, reduce(builder.add, terms))


@intrinsic
def add_pair_products(_: Any, total: Any, a: Any, b: Any) -> Typed:
    """Each 32-bit lane of `a` and `b` is two int16; add their two products to `total`.

    LLVM makes this `pmaddwd` on x86, `vpdpwssd` with VNNI, and widening multiplies elsewhere.
    """
    return lanewise(partial(_add_narrow_products, parts=2, widening="sext"), total, a, b)


@intrinsic
def add_quad_products(_: Any, total: Any, a: Any, b: Any) -> Typed:
    """The same for four uint8 of `a` and four int8 of `b`. It is fast only with `BYTE_PRODUCTS`."""

    def instruction(builder: Any, total: Any, a: Any, b: Any) -> Any:
        if not BYTE_PRODUCTS:
            return _add_narrow_products(builder, total, a, b, parts=4, widening="zext")
        octets = ir.VectorType(ir.IntType(8), 4 * WORDS)
        name = f"x86.avx512.vpdpbusd.{32 * WORDS}"
        return by_register(
            builder,
            lambda sums, *pair: call_target(
                builder, name, sums, *(builder.bitcast(each, octets) for each in pair)
            ),
            total,
            a,
            b,
        )

    return lanewise(instruction, total, a, b)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Typed:
    """`a * b + c`, rounded once on every CPU."""
    return lanewise(lambda builder, *rows: call_llvm(builder, "fma", *rows), a, b, c)


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Typed:
    """`then` in the lanes of `mask`, `otherwise` in the rest."""
    kind = common_type(then, otherwise)
    kind = common_type(mask.of(getattr(kind, "dtype", kind)), then, otherwise)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        columns = [broadcast(context, builder, *each, kind) for each in operands]
        return from_rows(builder, [builder.select(*rows) for rows in zip(*columns, strict=True)])

    return kind(mask, then, otherwise), emit


def _conversion(vector: Any, dtype: Any, instruction: str) -> Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        row_type = ir.VectorType(context.get_value_type(dtype), vector.lanes)
        convert = getattr(builder, instruction)
        return from_rows(builder, [convert(row, row_type) for row in to_rows(builder, values[0])])

    return vector.of(dtype)(vector), emit


@intrinsic
def to_float32(_: Any, vector: Any) -> Typed:
    """From float64, or from integers read as signed."""
    is_float = isinstance(vector.dtype, types.Float)
    return _conversion(vector, types.float32, "fptrunc" if is_float else "sitofp")


@intrinsic
def to_float64(_: Any, vector: Any) -> Typed:
    return _conversion(vector, types.float64, "fpext")


@intrinsic
def low_halves(_: Any, vector: Any) -> Typed:
    return _conversion(vector, types.int16, "trunc")


@intrinsic
def reinterpret(_: Any, vector: Any) -> Typed:
    """The bits of floats as unsigned integers, or the reverse."""
    family = "uint" if isinstance(vector.dtype, types.Float) else "float"
    return _conversion(vector, getattr(types, f"{family}{vector.dtype.bitwidth}"), "bitcast")

"""Elementary functions, lane by lane.

`exp` and `log` are polynomials, since Numba has no vector maths library. They use only
correctly rounded operations, and so give the same bits on every CPU. The others call the C
library once for each lane, and so give the same bits as Python's `math`.
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from fastclust.runtime.simd.arithmetic import lanewise
from fastclust.runtime.simd.vector import Typed, call_llvm

_LN2 = Decimal(2).ln()


def _format(x: Any) -> tuple[Any, Any]:
    """NumPy's description of the floats in `x`, and the type of their bits."""
    info = np.finfo(np.float32 if x.type.element == ir.FloatType() else np.float64)
    return info, ir.VectorType(ir.IntType(info.bits), x.type.count)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    constants = [x.type(each) for each in reversed(coefficients)]
    return reduce(lambda total, term: call_llvm(builder, "fma", total, x, term), constants)


def _exp(builder: Any, x: Any) -> Any:
    """2**n * exp(r) with |r| <= ln(2) / 2. The power is applied in halves, to reach subnormals."""
    (info, words), floats = _format(x), x.type
    for symbol, limit in (("<", info.minexp - info.nmant - 2), (">", info.maxexp + 1)):
        bound = floats(limit * math.log(2))
        x = builder.select(builder.fcmp_ordered(symbol, x, bound), bound, x)
    # Adding this rounds to a whole number, and leaves that plus the bias in the lowest bits.
    shifter = floats(1.5 * 2.0**info.nmant + (info.maxexp - 1))
    n = builder.fsub(call_llvm(builder, "fma", x, floats(1 / math.log(2)), shifter), shifter)
    head = float(info.dtype.type(_LN2))
    for part in (head, float(_LN2 - Decimal(head))):
        x = call_llvm(builder, "fma", n, floats(-part), x)
    terms = 8 if info.bits == 32 else 14
    result = _polynomial(builder, x, [1 / math.factorial(power) for power in range(terms)])
    half = call_llvm(builder, "fma", n, floats(0.5), shifter)
    for shifted in (half, builder.fadd(builder.fsub(n, builder.fsub(half, shifter)), shifter)):
        power = builder.shl(builder.bitcast(shifted, words), words(info.nmant))
        result = builder.fmul(result, builder.bitcast(power, floats))
    return result


def _log(builder: Any, x: Any) -> Any:
    """x is m * 2**e with m between sqrt(1/2) and sqrt(2), and ln m = 2 atanh((m - 1) / (m + 1))."""
    (info, words), floats = _format(x), x.type

    def pattern(value: float) -> int:
        return int(info.dtype.type(value).view(f"int{info.bits}"))

    is_tiny, unit = builder.fcmp_ordered("<", x, floats(float(info.tiny))), 2.0**info.nmant
    normal = builder.select(is_tiny, builder.fmul(x, floats(unit)), x)
    moved = builder.add(builder.bitcast(normal, words), words(pattern(1) - pattern(0.5**0.5)))
    fraction = builder.and_(moved, words(2**info.nmant - 1))
    m = builder.bitcast(builder.add(fraction, words(pattern(0.5**0.5))), floats)
    biased = builder.or_(builder.lshr(moved, words(info.nmant)), words(pattern(unit)))
    bias = unit + (info.maxexp - 1)
    bias = builder.select(is_tiny, floats(bias + info.nmant), floats(bias))
    e = builder.fsub(builder.bitcast(biased, floats), bias)
    s = builder.fdiv(builder.fsub(m, floats(1.0)), builder.fadd(m, floats(1.0)))
    odd = range(1, 10 if info.bits == 32 else 22, 2)
    series = _polynomial(builder, builder.fmul(s, s), [2 / power for power in odd])
    result = call_llvm(builder, "fma", e, floats(math.log(2)), builder.fmul(s, series))
    return builder.select(builder.fcmp_ordered("==", x, floats(0.0)), floats(-math.inf), result)


@intrinsic
def exp(_: Any, vector: Any) -> Typed:
    return lanewise(_exp, vector)


@intrinsic
def log(_: Any, vector: Any) -> Typed:
    """For finite values that are not negative."""
    return lanewise(_log, vector)


@intrinsic
def power(_: Any, base: Any, exponent: Any) -> Typed:
    return lanewise(lambda builder, *rows: call_llvm(builder, "pow", *rows), base, exponent)


@intrinsic
def sin(_: Any, vector: Any) -> Typed:
    return lanewise(lambda builder, row: call_llvm(builder, "sin", row), vector)


@intrinsic
def asin(_: Any, vector: Any) -> Typed:
    return lanewise(lambda builder, row: call_llvm(builder, "asin", row), vector)

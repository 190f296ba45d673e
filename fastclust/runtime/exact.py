"""Arithmetic that loses nothing, so that no order of rows or threads can change a result."""

import numpy as np

from fastclust.runtime.arrays import Array
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector

_LIMB_BITS = 32
_LIMB_MASK = 2**_LIMB_BITS - 1
_UNIT = 2**1074  # Every float64 is a whole number of 2**-1074.


@inline
def two_sum(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def new_total() -> Array:
    """A fixed-point number that spans float64. Limbs have room for 2**31 terms' carries."""
    return np.zeros(2048 // _LIMB_BITS + 2, np.int64)


@inline
def add_exactly(total: Array, pattern: int, sign: int) -> None:
    """Add `sign` (1 or -1) times the finite, non-negative float64 with these bits."""
    exponent = np.int64(pattern >> 52) & 0x7FF
    is_normal = np.int64(exponent > 0)
    digits = np.int64(pattern) & (2**52 - 1) | is_normal << 52
    limb, shift = (exponent - is_normal) >> 5, (exponent - is_normal) & 31
    above = digits >> (_LIMB_BITS - shift)
    total[limb] += sign * ((digits << shift) & _LIMB_MASK)
    total[limb + 1] += sign * (above & _LIMB_MASK)
    total[limb + 2] += sign * (above >> _LIMB_BITS)


def as_integer(total: Array) -> int:
    """The value of `total` in units of 2**-1074."""
    used = total.nonzero()[0].tolist()
    return sum(total.item(limb) << (_LIMB_BITS * limb) for limb in used)


def as_float(units: int) -> float:
    """An integer from `as_integer`, or a sum of them, correctly rounded."""
    return units / _UNIT

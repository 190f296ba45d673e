"""Bounds that age without being rewritten.

When a centre moves by m, distances to it change by at most m. So a lower bound is stored plus
the distance that its centres had travelled in all, and an upper bound minus it. Reading one
back against today's total loosens it by just the travel in between.

Storing and reading are three float32 operations. Each is off by at most u times the bound
plus the earlier total, which `_OUTWARD` covers, or u times the travel since, which `extend` does.
"""

import math

import numpy as np

from fastclust.geometry.frame import ROUNDOFF
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector

_OUTWARD = np.float32(6 * ROUNDOFF)


@inline
def extend(travel: float, squared_shift: float, scale: float) -> float:
    """The total after one more move, rounded so that it never understates that move."""
    if squared_shift == 0:
        return float(travel)
    return (travel + math.sqrt(squared_shift) * scale + 2.0**-126) * (1 + 4 * ROUNDOFF)


@inline
def stored_lower(bound: Vector, travel: Vector) -> Vector:
    """Read it back as `stored - travel`."""
    return (bound + travel) * (np.float32(1) - _OUTWARD)


@inline
def stored_upper(bound: Vector, travel: Vector) -> Vector:
    """Read it back as `stored + travel`."""
    return (bound - travel) + (bound + travel) * _OUTWARD

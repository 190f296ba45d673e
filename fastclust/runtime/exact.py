"""Arithmetic that loses nothing, so that no order of rows or threads can change a result."""

import math
from collections.abc import Iterable
from itertools import chain

import numpy as np

from fastclust.runtime.arrays import Doubles
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector, full, load, maximum, store, sum_lanes

TERMS = 256  # condensed at a time
_WIDTH = 8
_MOST_ROUNDS = 56  # Each takes at least 39 of float64's 2,098 bit positions.


@inline
def two_sum(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def new_ledger(size: int) -> Doubles:
    """Room to sum `size` terms exactly: `TERMS` places to write them, then partial sums."""
    return np.empty(TERMS + (size // TERMS + 1) * _MOST_ROUNDS)


@inline
def condense(ledger: Doubles, count: int, end: int) -> int:
    """Append a few floats with the same exact sum as `ledger[:count]`. Return the new `end`.

    Each round cuts from every term the bits near the largest one's top, so few that their sum
    is exact (Rump, Ogita and Oishi 2008). Terms must be below 2**1010.
    """
    for at in range(count, count + (-count & _WIDTH - 1)):
        ledger[at] = 0
    anchor = np.float64(2.0**1022)
    while anchor:
        heads = largest = full(0.0, _WIDTH, 1)
        for at in range(0, count, _WIDTH):
            terms = load(ledger, at, _WIDTH)
            head = (terms + anchor) - anchor
            store(ledger, at, terms - head)
            heads, largest = heads + head, maximum(abs(terms - head), largest)
        ledger[end] = sum_lanes(heads)
        end += ledger[end] != 0
        anchor = sum_lanes(largest) * (4 * TERMS)
    return end


def partial_sums(ledger: Doubles, end: int) -> list[float]:
    sums: list[float] = ledger[TERMS:end].tolist()
    return sums


def exact_total(parts: Iterable[list[float]]) -> float:
    """The correctly rounded sum of several ledgers' partial sums."""
    return math.fsum(chain.from_iterable(parts))

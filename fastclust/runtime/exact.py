"""Arithmetic that loses nothing, so that no order of rows or threads can change a result."""

import math
from collections.abc import Iterable
from itertools import chain

import numpy as np

from fastclust.runtime.arrays import Doubles
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import Vector, fma, full, load, maximum, minimum, store, sum_lanes

# An exact number: its nearest float, then that of what is left, and so on to 0. These compare
# as the numbers do.
type Expansion = tuple[float, ...]
ZERO: Expansion = (0.0,)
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


@kernel
def _add_products(a: Doubles, b: Doubles, ledger: Doubles) -> int:
    end = TERMS
    for top in range(0, a.shape[0], TERMS // 2):
        count = minimum(a.shape[0] - top, TERMS // 2)
        for at in range(count):
            ledger[at] = a[top + at] * b[top + at]
            ledger[count + at] = fma(a[top + at], b[top + at], -ledger[at])
        end = condense(ledger, 2 * count, end)
    return end


def expansion_of(terms: list[float]) -> Expansion:
    """The exact sum. It appends to `terms`."""
    expansion = []
    while total := math.fsum(terms):
        expansion.append(total)
        terms.append(-total)
    return (*expansion, 0.0)


def exact_dot(a: Doubles, b: Doubles) -> Expansion:
    """The inner product, unless products come within 2**53 of underflow."""
    ledger = new_ledger(2 * len(a))
    return expansion_of(partial_sums(ledger, _add_products(a, b, ledger)))


@kernel
def _add_terms(values: Doubles, ledger: Doubles) -> int:
    end = TERMS
    for top in range(0, values.shape[0], TERMS):
        count = minimum(values.shape[0] - top, TERMS)
        for at in range(count):
            ledger[at] = values[np.uint64(top + at)]
        end = condense(ledger, count, end)
    return end


def exact_sum(values: Doubles) -> float:
    """Rounded once."""

    def task(start: int, stop: int, _: int) -> list[float]:
        ledger = new_ledger(stop - start)
        return partial_sums(ledger, _add_terms(values[start:stop], ledger))

    return exact_total(spread(task, len(values), len(values)))

"""Squared distances from sparse rows to dense centres."""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.exact import two_sum
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import bits, full, lane_of, load, minimum
from fastclust.runtime.simd.lists import append_eight
from fastclust.sources.rows import COLUMNS, PAST_THE_END, SparseRows, entries

_SHORT = 64  # entries of a centre, up to which the definition is walked
_LEAST_SHARE = 2.0**-30  # of |c|**2; a shortcut's result below it has lost too many digits


class Supported(NamedTuple):
    """Centres, with what it takes to skip their zeros."""

    values: Doubles  # (k, width)
    columns: Indices  # (k, width + COLUMNS), those that are not zero and then `PAST_THE_END`
    counts: Array  # (k,)
    norms: Doubles  # (k, 2), the sum of the rounded squares in double length
    always_walk: bool

    @property
    def dtype(self) -> type:
        return Supported


@kernel
def _survey(centers: Supported, start: int, stop: int) -> None:
    for j in range(start, stop):
        count, highs = 0, full(0.0, COLUMNS, 1)
        lows = highs
        for column in range(0, centers.values.shape[1], COLUMNS):
            c = load(centers.values, (j, column), COLUMNS)
            count = append_eight(centers.columns[j], count, column, bits(c != 0))
            highs, lost = two_sum(highs, c * c)
            lows += lost
        high = low = 0.0
        for lane in range(COLUMNS):
            high, carry = two_sum(high, lane_of(highs, lane))
            low += carry + lane_of(lows, lane)
        centers.columns[j, count], centers.counts[j] = PAST_THE_END, count
        centers.norms[j, 0], centers.norms[j, 1] = high, low


def survey(centers: Supported) -> Supported:
    """Bring the other fields up to date with `values`."""
    spread(
        lambda start, stop, _: _survey(centers, start, stop),
        len(centers.values),
        centers.values.size,
    )
    return centers


def with_supports(positions: Doubles, *, always_walk: bool = False) -> Supported:
    k, width = positions.shape
    columns = np.empty((k, width + COLUMNS), np.uint32)
    return survey(
        Supported(positions, columns, np.empty(k, np.int64), np.empty((k, 2)), always_walk)
    )


@inline
def walk(rows: SparseRows, i: int, centers: Supported, j: int) -> float:
    """The definition, bit for bit: a column that is zero on both sides would add nothing."""
    at, stop, scale = entries(rows, i)
    total, place = 0.0, np.uint64(0)
    while at < stop:  # It multiplies and adds where a branch would be mispredicted.
        own, other = rows.columns[at], centers.columns[j, place]
        x = rows.values[at] * scale * np.float64(own <= other)
        difference = x - centers.values[j, np.uint32(minimum(own, other))]
        total += difference * difference
        at, place = at + np.uint64(own <= other), place + np.uint64(other <= own)
    for rest in range(place, np.uint64(centers.counts[j])):
        c = centers.values[j, centers.columns[j, rest]]
        total += c * c
    return total


@inline
def sparse_distance(rows: SparseRows, i: int, centers: Supported, j: int) -> float:
    """The definition, or a shortcut to the same terms' sum that reads only the row's columns.

    The other columns add |c|**2 less its part in these. Both are sums in double length, off by
    (d * 2**-53)**2 * |c|**2 at the very most, so the difference keeps its digits.
    """
    start, stop, scale = entries(rows, i)
    if centers.counts[j] > _SHORT and not centers.always_walk:
        total, high, low = 0.0, centers.norms[j, 0], centers.norms[j, 1]
        for at in range(start, stop):
            c = centers.values[j, rows.columns[at]]
            difference = rows.values[at] * scale - c
            total += difference * difference
            high, lost = two_sum(high, -(c * c))
            low += lost
        total += high + low
        if total > centers.norms[j, 0] * _LEAST_SHARE:
            return float(total)
    return walk(rows, i, centers, j)


@kernel
def _fill_norms(rows: SparseRows, norms: Doubles) -> None:
    for i in range(norms.shape[0]):
        (start, stop, scale), norm = entries(rows, i), 0.0
        for at in range(start, stop):
            x = rows.values[at] * scale
            norm += x * x
        norms[i] = norm


def sparse_norms(rows: SparseRows) -> Doubles:
    """Each row's squared length, summed in the order of its columns."""
    norms = np.empty(len(rows.starts) - 1)
    _fill_norms(rows, norms)
    return norms

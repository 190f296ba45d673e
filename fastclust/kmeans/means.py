"""Correctly rounded means from exact sums."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from fastclust.geometry.labeling import new_labeling
from fastclust.geometry.metric import FLOAT64_RESOLUTION
from fastclust.kmeans.sums import Sums, new_sums, tally
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.exact import two_sum
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    Vector,
    bits,
    fma,
    full,
    load,
    store,
    sum_lanes,
    to_float32,
    to_float64,
    where,
)
from fastclust.sources.outline import SMALLEST_MAGNITUDE
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS

_TWO_ULPS = 2.0**-51
_NEAR_UNDERFLOW = 2.0**-900  # Below it, the remainder of a division may not be a float64.


@inline
def _collapse(slices: Doubles, j: int, column: int) -> tuple[Vector, Vector, Vector]:
    """A sum of slices as high + low, and a bound on what those two leave out."""
    high = low = lost = full(0.0, COLUMNS, 1)
    for s in range(slices.shape[1]):
        high, carry = two_sum(high, load(slices, (j, s, column), COLUMNS))
        low, carry = two_sum(low, carry)
        lost += abs(carry)
    high, low = two_sum(high, low)
    return high, low, lost


@inline
def _divide(
    total: tuple[Vector, Vector, Vector], weight: tuple[Vector, Vector, Vector]
) -> tuple[Vector, Vector, Vector]:
    """The quotient as high + low, and a bound on its error that is 0 if there is none.

    The true quotient is high + (total - high * weight) / weight. Every term that this leaves
    out of that numerator is measured, and counted twice to cover the rounding of the bound.
    """
    high = total[0] / weight[0]
    remainder, dropped = two_sum(fma(-high, weight[0], total[0]), total[1])
    from_weight = high * weight[1]
    remainder -= from_weight
    low = remainder / weight[0]
    error = total[2] + abs(high) * weight[2] + abs(dropped) + abs(fma(-low, weight[0], remainder))
    error += where(weight[1] == 0, 0.0, (abs(from_weight) + abs(remainder)) * _TWO_ULPS)
    tiny = (abs(total[0]) < _NEAR_UNDERFLOW) | (abs(high) < _NEAR_UNDERFLOW)
    return high, low, where(tiny & (total[0] != 0), np.inf, 2 * error / weight[0])


@inline
def _round(high: Vector, low: Vector, error: Vector, single: bool) -> Vector:
    """high + low as a float64 or a float32, or NaN if `error` leaves the rounding in doubt."""
    if single:
        low, dropped = two_sum(high, low)
        high, error = full(0.0, COLUMNS, 1), error + abs(dropped)
    error = where(error == 0, 0.0, error + abs(low) * _TWO_ULPS)
    least, most = high + (low - error), high + (low + error)
    if single:
        least, most = to_float64(to_float32(least)), to_float64(to_float32(most))
    return where(least == most, least, np.nan)


@inline
def as_stored(x: Vector, single: bool) -> Vector:
    return to_float64(to_float32(x)) if single else x


@inline
def project(mean: Doubles, center: Doubles, single: bool, direction: Doubles) -> None:
    """Fill `direction` with `mean` at length 1.

    It is `center` if `mean` has no length, or if rounding alone would move it: parallel rows
    could otherwise pass between two centres for ever.
    """
    square = 0.0
    for column in range(mean.shape[0]):
        square += mean[column] * mean[column]
    length, shift = math.sqrt(square), full(0.0, COLUMNS, 1)
    for column in range(0, mean.shape[0], COLUMNS):
        step = load(mean, column, COLUMNS) / length - load(center, column, COLUMNS)
        shift += step * step
    moves = length > SMALLEST_MAGNITUDE and sum_lanes(shift) > FLOAT64_RESOLUTION
    for column in range(0, mean.shape[0], COLUMNS):
        unit = load(mean, column, COLUMNS) / length if moves else load(center, column, COLUMNS)
        store(direction, column, as_stored(unit, single))


@kernel
def _move_to_means(
    sums: Sums,
    single: bool,
    on_sphere: bool,
    centers: Doubles,
    scratch: Doubles,
    known: bool,
    changes: Doubles,
    start: int,
    stop: int,
) -> int:
    """Move stale centres, and fill `changes` with the shift and gain of each.

    Stops at the first cluster whose rounding is in doubt and returns it, with NaN at the doubts
    in `scratch[0]`. With `known`, that holds the first cluster's mean. A move by s that ends e
    short of the true mean lowers a cluster's inertia by its weight times s * (s + 2e).
    """
    means, remainders, targets = scratch[0], scratch[1], scratch[2 if on_sphere else 0]
    for j in range(start, stop):
        if not (sums.stale[j] and sums.counts[j]):
            continue
        weight = _collapse(sums.weights.slices, j, 0)
        if sums.weights.grid.shape[0] == 0:
            weight = (weight[0] + sums.counts[j], weight[1], weight[2])
        doubts = 0
        for column in range(0, centers.shape[1], COLUMNS):
            high, low, error = _divide(_collapse(sums.rows.slices, j, column), weight)
            mean = (
                load(means, column, COLUMNS)
                if known and j == start
                else _round(high, low, error, single and not on_sphere)
            )
            store(means, column, mean)
            store(remainders, column, (high - mean) + low)
            doubts |= bits(mean != mean)
        if doubts:
            return j
        if on_sphere:
            project(means, centers[j], single, targets)
        mass = weight[0] / sums.lift
        shift = gain = full(0.0, COLUMNS, 1)
        for column in range(0, centers.shape[1], COLUMNS):
            target = load(targets, column, COLUMNS)
            step = target - load(centers, (j, column), COLUMNS)
            short = (load(means, column, COLUMNS) - target) + load(remainders, column, COLUMNS)
            store(centers, (j, column), target)
            shift += step * step
            gain += mass * step * (step + 2 * short)
        changes[0, j], changes[1, j], sums.stale[j] = sum_lanes(shift), sum_lanes(gain), False
    return stop


def _exact_mean(sums: Sums, j: int, column: int, single: bool) -> float:
    weight = sum(map(Fraction, sums.weights.slices[j, :, 0])) or int(sums.counts[j])
    mean = sum(map(Fraction, sums.rows.slices[j, :, column]), Fraction()) / weight
    nearest = float(mean)
    if not single:
        return nearest
    # Rounding to the odd neighbour first keeps the second rounding from seeing a false tie.
    if nearest != mean and np.float64(nearest).view(np.int64) % 2 == 0:
        nearest = math.nextafter(nearest, math.inf if mean > nearest else -math.inf)
    return float(np.float32(nearest))


def move_to_means(
    sums: Sums, centers: Doubles, dtype: np.dtype, *, on_sphere: bool = False
) -> tuple[float, float]:
    """Move `centers` in place; an empty cluster's stays. Return the shift and inertia's fall.

    On the sphere, a centre is the direction of the float64 mean.
    """
    single, changes = dtype.itemsize == 4, np.zeros((2, len(centers)))

    def task(start: int, stop: int, _: int) -> None:
        scratch, known = np.empty((3, centers.shape[1])), False
        move = partial(_move_to_means, sums, single, on_sphere, centers, scratch)
        while (start := move(known, changes, start, stop)) < stop:
            for column in np.flatnonzero(np.isnan(scratch[0])).tolist():
                scratch[0, column] = _exact_mean(sums, start, column, single and not on_sphere)
            known = True

    spread(task, len(centers), 6 * centers.size)
    shift, gain = np.add.reduce(changes, 1).tolist()
    return shift, max(gain, 0.0)


def means_of(
    points: Points, labels: Array, k: int, *, as_centers: bool = False
) -> tuple[Doubles, Array]:
    """Each cluster's padded float64 mean or, if `as_centers`, its centre; and its count."""
    points.require_summable()
    labeling, sums = new_labeling(points.n), new_sums(points, k)
    labeling.labels[: points.n] = labels
    means = np.zeros((k, points.width))
    tally(points, means, labeling, sums)
    dtype = points.dtype if as_centers else means.dtype
    move_to_means(sums, means, dtype, on_sphere=as_centers and points.on_sphere)
    return means, sums.counts

"""Centres as the filters read them."""

from typing import NamedTuple, cast

import numpy as np

from fastclust.geometry.distance import Exact, exact_centers
from fastclust.geometry.frame import SUM_BLOCK, Frame, Slack, slack_for
from fastclust.geometry.supports import survey
from fastclust.runtime.arrays import Doubles, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    full,
    iota,
    load,
    maximum,
    minimum,
    muladd,
    store,
    sum_lanes,
    take,
    to_float32,
    to_float64,
    transpose,
    where,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS

BATCH = 4  # Centres scored at once: enough independent sums to keep the multipliers busy.
STRIP = 32  # The same for a sparse row, whose every entry meets this many centres in one load.
WIDEST_BY_DIFFERENCES = 4  # Up to here, products save too little to be worth looser bounds.
_STRIP_COLUMNS = 256  # transposed at a time, to stay in the cache
_LEAST_SHIFT = 2.0**-1022  # A move whose square underflows is still a move.


class Centers(NamedTuple):
    """k centres with padded columns. Those from k on are fillers that always score infinity."""

    k: int
    d: int
    exact: Exact
    narrow: Floats  # (k + fillers, width), in the frame
    strips: Floats  # for sparse rows, the same as (k / STRIP, width, STRIP); else empty
    bias: Floats  # (k + fillers, 1), where a sum starts: -|z|**2 / 2 for products, else 0
    everyone: Indices  # 0 to k - 1, then fillers: lists of centres are read `BATCH` at a time
    slack: Slack  # its cancellation is 0 exactly when scores are made of differences

    @property
    def positions(self) -> Doubles:
        return cast(Doubles, self.exact.values if len(self.strips) else self.exact)


def centers_at(points: Points, positions: Doubles, frame: Frame, *, by_products: bool) -> Centers:
    """Centres that own the padded `positions`, to score `points` against.

    Products take half the arithmetic of differences, but lose digits to cancellation. Sparse
    rows have no choice.
    """
    (k, width), by_products = positions.shape, by_products or points.is_sparse
    size = round_up(k, STRIP) if points.is_sparse else k + BATCH
    bias = np.empty((size, 1), np.float32)
    bias[k:] = -np.inf if by_products else np.inf
    everyone = np.arange(k + BATCH, dtype=np.uint32)
    everyone[k:] = k
    terms = points.longest_row
    centers = Centers(
        k,
        points.d,
        exact_centers(points, positions),
        aligned_zeros((size, width), np.float32),
        aligned_zeros((size // STRIP * points.is_sparse, width, STRIP), np.float32),
        bias,
        everyone,
        slack_for(points.d, min(terms, SUM_BLOCK) + terms // SUM_BLOCK, by_products=by_products),
    )
    move_centers(centers, positions, frame, np.empty(k))
    return centers


def move_centers(centers: Centers, positions: Doubles, frame: Frame, shifts: Doubles) -> None:
    """Put `centers` at `positions`, and fill `shifts` with the squared distance each moved."""
    held = centers.positions, centers.narrow, centers.bias, bool(centers.slack.cancellation)
    spread(
        lambda start, stop, _: _move(*held, positions, frame, shifts, start, stop),
        centers.k,
        2 * positions.size,
    )
    if len(centers.strips):
        survey(centers.exact)
        spread(
            lambda start, stop, _: _fill_strips(centers.narrow, centers.strips, start, stop),
            positions.shape[1],
            centers.strips.size,
            step=COLUMNS,
        )


@kernel
def _fill_strips(narrow: Floats, strips: Floats, start: int, stop: int) -> None:
    for top in range(start, stop, _STRIP_COLUMNS):
        for j in range(0, narrow.shape[0], COLUMNS):
            for column in range(top, minimum(top + _STRIP_COLUMNS, stop), COLUMNS):
                block = transpose(take(narrow, iota(COLUMNS) + j, column, COLUMNS))
                store(strips, (j // STRIP, column, j % STRIP), block)


@kernel
def _move(
    exact: Doubles,
    narrow: Floats,
    bias: Floats,
    by_products: bool,
    positions: Doubles,
    frame: Frame,
    shifts: Doubles,
    start: int,
    stop: int,
) -> None:
    for j in range(start, stop):
        shift = norm = full(0.0, COLUMNS, 1)
        for column in range(0, positions.shape[1], COLUMNS):
            position = load(positions, (j, column), COLUMNS)
            step = position - load(exact, (j, column), COLUMNS)
            scale, origin = load(frame.scale, column, COLUMNS), load(frame.shift, column, COLUMNS)
            z = to_float32(muladd(position, to_float64(scale), to_float64(origin)))
            store(exact, (j, column), position)
            store(narrow, (j, column), z)
            shift += where(step == 0, 0.0, maximum(step * step, _LEAST_SHIFT))
            norm = muladd(to_float64(z), to_float64(z), norm)
        shifts[j] = sum_lanes(shift)
        bias[j, 0] = -sum_lanes(norm) / 2 if by_products else 0.0

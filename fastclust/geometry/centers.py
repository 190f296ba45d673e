"""Centres as the filters read them."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.frame import SUM_BLOCK, Frame, Slack, slack_for
from fastclust.runtime.arrays import Doubles, Floats, Indices, aligned_zeros
from fastclust.runtime.jit import kernel
from fastclust.runtime.simd import (
    full,
    load,
    maximum,
    muladd,
    store,
    sum_lanes,
    to_float32,
    to_float64,
    where,
)
from fastclust.sources.rows import COLUMNS

BATCH = 4  # Centres scored at once: enough independent sums to keep the multipliers busy.


_LEAST_SHIFT = 2.0**-1022  # A move whose square underflows is still a move.


class Centers(NamedTuple):
    """k centres with padded columns. Those from k on are fillers that always score infinity."""

    exact: Doubles  # (k, width)
    narrow: Floats  # (k + BATCH, width), in the frame
    bias: Floats  # (k + BATCH, 1), where a sum starts: -|z|**2 / 2 for products, 0 for differences
    everyone: Indices  # 0 to k - 1, then fillers: lists of centres are read `BATCH` at a time
    slack: Slack  # its cancellation is 0 exactly when scores are made of differences


def centers_at(positions: Doubles, d: int, frame: Frame, *, by_products: bool) -> Centers:
    """Centres that own the padded `positions`.

    Products take half the arithmetic of differences, but lose digits to cancellation.
    """
    k, width = positions.shape
    bias = np.empty((k + BATCH, 1), np.float32)
    bias[k:] = -np.inf if by_products else np.inf
    everyone = np.arange(k + BATCH, dtype=np.uint32)
    everyone[k:] = k
    slack = slack_for(d, min(d, SUM_BLOCK) + d // SUM_BLOCK, by_products=by_products)
    centers = Centers(
        positions, aligned_zeros((k + BATCH, width), np.float32), bias, everyone, slack
    )
    move_centers(centers, positions, frame, np.empty(k))
    return centers


@kernel
def move_centers(centers: Centers, positions: Doubles, frame: Frame, shifts: Doubles) -> None:
    """Put `centers` at `positions`, and fill `shifts` with the squared distance each moved."""
    for j in range(positions.shape[0]):
        shift = norm = full(0.0, COLUMNS, 1)
        for column in range(0, positions.shape[1], COLUMNS):
            position = load(positions, (j, column), COLUMNS)
            step = position - load(centers.exact, (j, column), COLUMNS)
            scale, origin = load(frame.scale, column, COLUMNS), load(frame.shift, column, COLUMNS)
            narrow = to_float32(muladd(position, to_float64(scale), to_float64(origin)))
            store(centers.exact, (j, column), position)
            store(centers.narrow, (j, column), narrow)
            shift += where(step == 0, 0.0, maximum(step * step, _LEAST_SHIFT))
            norm = muladd(to_float64(narrow), to_float64(narrow), norm)
        shifts[j] = sum_lanes(shift)
        centers.bias[j, 0] = -sum_lanes(norm) / 2 if centers.slack.cancellation else 0.0

"""A tree of boxes over consecutive rows, with one child to a lane."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.geometry.frame import Frame
from fastclust.runtime.arrays import Array, Floats, in_panels
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import load, maximum, minimum, muladd, store
from fastclust.sources.rows import COLUMNS, Rows, read

_MOST_TASKS = 200  # nodes in the level below the top, which threads share out


class Tree(NamedTuple):
    """Level 0 is the tiles of rows. Node v of a higher level holds the boxes of the nodes from
    v * LANES onwards in the level below; the last box is repeated in spare lanes.
    """

    middles: Floats  # (nodes, d, LANES), in the frame, for the levels above 0
    halves: Floats  # half of each box's width
    sizes: Array  # the number of nodes in each level
    firsts: Array  # where each level starts in `middles`


@kernel
def _enclose_tiles(
    rows: Rows, frame: Frame, lows: Floats, highs: Floats, start: int, stop: int
) -> None:
    for tile in range(start, stop):
        for column in range(0, lows.shape[1], COLUMNS):
            low = high = read(rows, tile * LANES, column, COLUMNS)
            for i in range(tile * LANES, minimum((tile + 1) * LANES, rows.values.shape[0])):
                x = read(rows, i, column, COLUMNS)
                low, high = minimum(x, low), maximum(x, high)
            scale, shift = load(frame.scale, column, COLUMNS), load(frame.shift, column, COLUMNS)
            store(lows, (tile, column), muladd(low, scale, shift))
            store(highs, (tile, column), muladd(high, scale, shift))


def build_tree(rows: Rows, frame: Frame, widest_top: int = _MOST_TASKS) -> Tree:
    """Over as many columns as `frame` has, with at most `widest_top` nodes below the top."""
    n, d = rows.values.shape
    sizes, middles, halves = [math.ceil(n / LANES)], [], []
    lows, highs = np.empty((2, sizes[0], len(frame.scale)), np.float32)
    spread(
        lambda start, stop, _: _enclose_tiles(rows, frame, lows, highs, start, stop),
        sizes[0],
        n * (1 + d / 4),
    )
    lows, highs = lows[:, :d], highs[:, :d]
    while len(sizes) == 1 or sizes[-2] > widest_top:
        low, high = in_panels(lows, LANES), in_panels(highs, LANES)
        middles.append((low + high) / 2)
        halves.append(np.maximum(high - middles[-1], middles[-1] - low))
        lows, highs = low.min(axis=2), high.max(axis=2)
        sizes.append(len(low))
    return Tree(
        np.concatenate(middles),
        np.concatenate(halves),
        np.array(sizes),
        np.cumsum([0, 0, *sizes[1:-1]]),
    )

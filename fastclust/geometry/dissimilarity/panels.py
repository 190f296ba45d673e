"""Items packed side by side, so that one load holds a column of several."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    full,
    iota,
    load,
    minimum,
    muladd,
    store,
    sum_lanes,
    take,
    transpose,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, padded, read_padded

PANEL = 8  # items side by side
BAND = 32  # rows that share each trip through the panels


class Panels(NamedTuple):
    """The other items, packed."""

    rows: Rows  # as they were
    origin: Doubles  # (width,); 0 except for products
    lanes: Array  # (m / PANEL, width, PANEL), relative to the origin
    norms: Doubles  # squared, padded to whole panels

    @property
    def dtype(self) -> Hashable:
        return self.rows.dtype, self.lanes.dtype


class Bench(NamedTuple):
    band: Array  # (BAND, width), relative to the origin
    norms: Doubles
    totals: Doubles  # (BAND, PANEL)
    tallies: Doubles
    ahead: Doubles  # the next panel's totals


def new_bench(like: Array) -> Bench:
    band = aligned_zeros((BAND, like.shape[1]), like.dtype)
    blocks = np.zeros((3, BAND, PANEL))
    return Bench(band, np.zeros(BAND), blocks[0], blocks[1], blocks[2])


@inline
def load_band(rows: Rows, origin: Doubles, bench: Bench, start: int, count: int) -> None:
    for r in range(count):
        norm = full(0.0, COLUMNS, 1)
        for column in range(0, rows.values.shape[1], COLUMNS):
            y = read_padded(rows, start + r, column) - load(origin, column, COLUMNS)
            store(bench.band, (r, column), y)
            norm = muladd(y, y, norm)
        bench.norms[r] = sum_lanes(norm)


@kernel
def _pack(panels: Panels, bench: Bench, start: int, stop: int) -> None:
    for first in range(start, stop, PANEL):
        load_band(panels.rows, panels.origin, bench, first, minimum(stop - first, PANEL))
        store(panels.norms, first, load(bench.norms, 0, PANEL))
        for column in range(0, bench.band.shape[1], COLUMNS):
            block = transpose(take(bench.band, iota(PANEL), column, COLUMNS))
            store(panels.lanes, (first // PANEL, column, 0), block)


def panels_of(points: Points, origin: Doubles | None = None, dtype: type = np.float64) -> Panels:
    size = round_up(points.n, PANEL)
    origin = np.zeros(points.width) if origin is None else padded(origin[None])[0]
    lanes = aligned_zeros((size // PANEL, points.width, PANEL), dtype)
    panels = Panels(points.rows, origin, lanes, np.zeros(size))
    spread(
        lambda start, stop, _: _pack(panels, new_bench(lanes), start, stop),
        points.n,
        2 * lanes.size,
        step=PANEL,
    )
    return panels

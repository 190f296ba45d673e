"""The dissimilarities between two chunks of items, summed over each run of one cluster."""

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.panels import PANEL
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.metrics.fused import Form, Sums, add_fused, pack
from fastclust.runtime.arrays import Array, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import accumulate, full, load, sum_lanes, to_float64

_RUN = 16  # stored values that are added at once


class Chunk:
    """Items whose run s lies between `edges[s]` and `edges[s + 1]`."""

    def __init__(self, items: Items, edges: Array, form: Form | None) -> None:
        self.items, self.edges, self.form = items, edges, form
        if form:
            assert isinstance(items, Vectors)
            self.pack = pack(items.points, form)


@inline
def _sum_of(values: Array, start: int, stop: int) -> float:
    wide, end = full(0.0, _RUN, 1), stop - (stop - start) % _RUN
    for at in range(start, end, _RUN):
        wide += to_float64(load(values, at, _RUN))
    total = sum_lanes(wide)
    for at in range(end, stop):
        total += values[np.uint32(at)]
    return float(total)


@kernel
def _sum_stored(tile: Array, row_edges: Array, edges: Array, sums: Sums) -> None:
    width = tile.shape[1]
    for r in range(tile.shape[0]):
        for run in range(edges.shape[0] - 1):
            sums.across[run, r] = _sum_of(tile[r], edges[run], edges[run + 1])
    for row_run in range(sums.down.shape[0]):
        for r in range(row_edges[row_run], row_edges[row_run + 1]):
            for at in range(0, width - PANEL + 1, PANEL):
                accumulate(sums.down, (row_run, at), to_float64(load(tile, (r, at), PANEL)))
            for at in range(width - width % PANEL, width):
                sums.down[row_run, at] += tile[r, at]


def _stored_tile(rows: Items, columns: Items) -> Array:
    tile = rows.among() if rows is columns else rows.for_caller(columns, rows.dtype)
    return rows.require_valid(columns, tile) if rows.may_be_invalid else tile


def tile_sums(rows: Chunk, columns: Chunk, *, both_ways: bool) -> Sums:
    sums = Sums(
        np.zeros((len(columns.edges) - 1, round_up(rows.items.n, PANEL))),
        np.zeros(((len(rows.edges) - 1) * both_ways, round_up(columns.items.n, PANEL))),
    )
    if form := rows.form:
        add_fused(
            form.formula,
            form.d,
            form.doubt,
            rows.pack,
            rows.edges,
            columns.pack,
            columns.edges,
            sums,
        )
    else:
        _sum_stored(_stored_tile(rows.items, columns.items), rows.edges, columns.edges, sums)
    return sums

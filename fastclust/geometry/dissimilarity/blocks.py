"""A formula for every pair: a band of rows meets the other items, a panel of them at a time."""

import numpy as np

from fastclust.geometry.dissimilarity.formulas import (
    Arc,
    Formula,
    NarrowProducts,
    Powers,
    Products,
    finish,
    fold,
)
from fastclust.geometry.dissimilarity.panels import BAND, PANEL, Bench, Panels, load_band, new_bench
from fastclust.geometry.dissimilarity.products import NARROW_RUN, restore
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import generic, inline, kernel, variant
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    full,
    iota,
    load,
    load_rows,
    minimum,
    muladd,
    store,
    take,
    to_float64,
    transpose,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows, write_within

_DEPTH = 4 if LANES == 16 else 8  # rows at once, to fill half of the registers


@generic
def _meet(formula: Formula, bench: Bench, count: int, lanes: Array, panel: int, d: int) -> None:
    """Fill the totals and tallies between the band and one panel."""
    for r in range(0, count, _DEPTH):
        running = full(0.0, PANEL, _DEPTH), full(0.0, PANEL, _DEPTH)
        for column in range(d):
            x = take(bench.band, iota(_DEPTH) + r, column, 1)
            running = fold(formula, running, x, load(lanes, (panel, column, 0), PANEL), column)
        store(bench.totals, (r, 0), running[0])
        store(bench.tallies, (r, 0), running[1])


@variant(_meet, NarrowProducts)
def _meet_narrowly(
    formula: NarrowProducts, bench: Bench, count: int, lanes: Array, panel: int, d: int
) -> None:
    """A panel of float32 is only half as wide, so an even one brings the next along."""
    if panel % 2:
        for r in range(count):
            store(bench.totals, (r, 0), load(bench.ahead, (r, 0), PANEL))
        return
    own, following = lanes[panel], lanes[minimum(panel + 1, lanes.shape[0] - 1)]
    for r in range(0, count, _DEPTH):
        store(bench.totals, (r, 0), full(0.0, PANEL, _DEPTH))
        store(bench.ahead, (r, 0), full(0.0, PANEL, _DEPTH))
        for run in range(0, d, NARROW_RUN):
            total = other = full(np.float32(0), PANEL, _DEPTH)
            for column in range(run, minimum(run + NARROW_RUN, d)):
                x = take(bench.band, iota(_DEPTH) + r, column, 1)
                total = muladd(x, load(own, (column, 0), PANEL), total)
                other = muladd(x, load(following, (column, 0), PANEL), other)
            store(
                bench.totals, (r, 0), load_rows(bench.totals, r, PANEL, _DEPTH) + to_float64(total)
            )
            store(bench.ahead, (r, 0), load_rows(bench.ahead, r, PANEL, _DEPTH) + to_float64(other))


@inline
def _write_mirrored(bench: Bench, out: Array, top: int, count: int, first: int) -> None:
    for r in range(0, count, PANEL):
        store(bench.tallies, (0, 0), transpose(load_rows(bench.totals, r, PANEL, PANEL)))
        for lane in range(minimum(out.shape[0] - first, PANEL)):
            write_within(out, first + lane, top + r, load(bench.tallies, (lane, 0), PANEL))


@kernel
def _fill(
    formula: Formula,
    rows: Rows,
    panels: Panels,
    mirrors: bool,
    bench: Bench,
    out: Array,
    start: int,
    stop: int,
) -> None:
    for top in range(start, stop, BAND):
        count = minimum(stop - top, BAND)
        load_band(rows, panels.origin, bench, top, count)
        for first in range(0, top + count if mirrors else out.shape[1], PANEL):
            _meet(formula, bench, count, panels.lanes, first // PANEL, rows.values.shape[1])
            for r in range(count):
                total = load(bench.totals, (r, 0), PANEL)
                total = restore(formula, total, rows, top + r, bench.norms[r], panels, first)
                values = finish(formula, total, load(bench.tallies, (r, 0), PANEL))
                store(bench.totals, (r, 0), values)
                write_within(out, top + r, first, values)
            if mirrors:
                _write_mirrored(bench, out, top, count, first)


@kernel
def _fill_column(
    formula: Formula, lanes: Doubles, item: Doubles, out: Doubles, start: int, stop: int
) -> None:
    for panel in range(start, stop):
        running = full(0.0, PANEL, 1), full(0.0, PANEL, 1)
        for column in range(item.shape[0]):
            x = load(lanes, (panel, column, 0), PANEL)
            running = fold(formula, running, x, load(item, column, 1), column)
        store(out, panel * PANEL, finish(formula, running[0], running[1]))


def _pair_cost(formula: Formula, d: int) -> float:
    if isinstance(formula, Arc | Powers):
        return 20 + 10 * d
    return 2 + d / (15 if isinstance(formula, Products | NarrowProducts) else 5)


def fill_pairs(
    formula: Formula, points: Points, panels: Panels, out: Array, *, mirrors: bool = False
) -> None:
    """Fill `out` (n, m). With `mirrors` the panels hold the rows, and each pair is done once."""
    benches = PerWorker(lambda: new_bench(panels.lanes))
    spread(
        lambda start, stop, worker: _fill(
            formula, points.rows, panels, mirrors, benches[worker], out, start, stop
        ),
        points.n,
        points.n * points.width + out.size * _pair_cost(formula, points.d),
        step=BAND,
    )


def column_of(formula: Formula, panels: Panels, item: Doubles) -> Doubles:
    """From each of the panels' items to one more, by a formula that is not quick."""
    out = np.empty(len(panels.norms))
    spread(
        lambda start, stop, _: _fill_column(formula, panels.lanes, item, out, start, stop),
        len(panels.lanes),
        len(out) * _pair_cost(formula, len(item)) * 2,
    )
    return out[: len(panels.rows.values)]

"""A formula for every pair: a band of rows meets the other items, a panel of them at a time."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.formulas import (
    Arc,
    Formula,
    NarrowProducts,
    Powers,
    Products,
    Squares,
    finish,
    fold,
)
from fastclust.geometry.frame import ROUNDOFF, median_of_rows
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import generic, inline, kernel, variant
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    Vector,
    bits,
    full,
    iota,
    lane_of,
    load,
    load_rows,
    minimum,
    muladd,
    pop_bit,
    store,
    sum_lanes,
    take,
    to_float64,
    transpose,
    with_lane,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, read_padded

_PANEL = 8  # items side by side
_DEPTH = 4 if LANES == 16 else 8  # rows at once, to fill half of the registers
_BAND = 32  # rows that share each trip through the panels
_NARROW_RUN = 32  # columns that are summed in float32
FINE, COARSE = 1e-12, 1e-5  # relative errors of quick values
_FIT_FOR_NARROW = (1e-10, 1e12)


class Panels(NamedTuple):
    """The other items, packed."""

    rows: Rows  # as they were
    origin: Doubles  # (width,); 0 except for products
    lanes: Array  # (m / _PANEL, width, _PANEL), relative to the origin
    norms: Doubles  # squared, padded to whole panels

    @property
    def dtype(self) -> Hashable:
        return self.rows.dtype, self.lanes.dtype


class _Bench(NamedTuple):
    band: Array  # (_BAND, width), relative to the origin
    norms: Doubles
    totals: Doubles  # (_BAND, _PANEL)
    tallies: Doubles
    ahead: Doubles  # the next panel's totals


def doubt(terms: Any, takes_root: bool) -> Any:
    """A square below this share of |y|**2 + |z|**2 may have lost too many digits.

    It is off by at most (terms + 6) * 2**-52 of that sum, and its root by half as much.
    """
    return (terms + 6) * (2.0**-53 / FINE) * (1 if takes_root else 2)


_doubt = inline(doubt)


def quick_squares(formula: Squares, m: int, d: int) -> Formula:
    """Products, unless there are so few columns or items that they would save nothing."""
    return Products(*formula) if d > 2 and m * d > 32 else formula


def coarse_squares(formula: Squares, points: Points, others: Points) -> Formula:
    magnitude = max(points.extent.magnitude, others.extent.magnitude)
    if points.d > _NARROW_RUN and _FIT_FOR_NARROW[0] < magnitude < _FIT_FOR_NARROW[1]:
        return NarrowProducts(*formula)
    return quick_squares(formula, others.n, points.d)


def _new_bench(like: Array) -> _Bench:
    band = aligned_zeros((_BAND, like.shape[1]), like.dtype)
    blocks = np.zeros((3, _BAND, _PANEL))
    return _Bench(band, np.zeros(_BAND), blocks[0], blocks[1], blocks[2])


@inline
def _load_band(rows: Rows, origin: Doubles, bench: _Bench, start: int, count: int) -> None:
    for r in range(count):
        norm = full(0.0, COLUMNS, 1)
        for column in range(0, rows.values.shape[1], COLUMNS):
            y = read_padded(rows, start + r, column) - load(origin, column, COLUMNS)
            store(bench.band, (r, column), y)
            norm = muladd(y, y, norm)
        bench.norms[r] = sum_lanes(norm)


@kernel
def _pack(panels: Panels, bench: _Bench, start: int, stop: int) -> None:
    for first in range(start, stop, _PANEL):
        _load_band(panels.rows, panels.origin, bench, first, minimum(stop - first, _PANEL))
        store(panels.norms, first, load(bench.norms, 0, _PANEL))
        for column in range(0, bench.band.shape[1], COLUMNS):
            block = transpose(take(bench.band, iota(_PANEL), column, COLUMNS))
            store(panels.lanes, (first // _PANEL, column, 0), block)


def panels_of(points: Points, formula: Formula) -> Panels:
    size, origin = round_up(points.n, _PANEL), np.zeros(points.width)
    if isinstance(formula, Products | NarrowProducts):
        origin[: points.d] = median_of_rows(points)
    dtype = np.float32 if isinstance(formula, NarrowProducts) else np.float64
    lanes = aligned_zeros((size // _PANEL, points.width, _PANEL), dtype)
    panels = Panels(points.rows, origin, lanes, np.empty(size))
    spread(
        lambda start, stop, _: _pack(panels, _new_bench(lanes), start, stop),
        points.n,
        2 * lanes.size,
        step=_PANEL,
    )
    return panels


@generic
def _restore(
    formula: Formula, total: Vector, rows: Rows, i: int, norm: float, panels: Panels, first: int
) -> Vector:
    """The total that `finish` expects, for row `i` and the items from `first` on."""
    return total


@inline
def _redo(squares: Vector, limit: Vector, rows: Rows, i: int, others: Rows, first: int) -> Vector:
    """Replace the squares that are not above `limit` with sums of squared differences."""
    doubtful = bits((squares <= limit) & (iota(_PANEL) < others.values.shape[0] - first))
    while doubtful:
        (lane, doubtful), total = pop_bit(doubtful), full(0.0, COLUMNS, 1)
        for column in range(0, rows.values.shape[1], COLUMNS):
            offset = read_padded(rows, i, column) - read_padded(others, first + lane, column)
            total += offset * offset
        squares = with_lane(squares, lane, sum_lanes(total))
    return squares


@variant(_restore, Products)
def _from_products(
    formula: Products, total: Vector, rows: Rows, i: int, norm: float, panels: Panels, first: int
) -> Vector:
    size = load(panels.norms, first, _PANEL) + norm
    limit = muladd(size, _doubt(rows.values.shape[1], formula.takes_root), 2.0**-960)
    return _redo(muladd(total, -2.0, size), limit, rows, i, panels.rows, first)


@variant(_restore, NarrowProducts)
def _from_narrow_products(
    formula: NarrowProducts,
    total: Vector,
    rows: Rows,
    i: int,
    norm: float,
    panels: Panels,
    first: int,
) -> Vector:
    """Each term is rounded twice by narrowing, and once for each column of its run."""
    size = load(panels.norms, first, _PANEL) + norm
    share = (_NARROW_RUN + 4) * ROUNDOFF / COARSE * (0.5 if formula.takes_root else 1.0)
    return _redo(
        muladd(total, -2.0, size), muladd(size, share, 2.0**-80), rows, i, panels.rows, first
    )


@generic
def _meet(formula: Formula, bench: _Bench, count: int, lanes: Array, panel: int, d: int) -> None:
    """Fill the totals and tallies between the band and one panel."""
    for r in range(0, count, _DEPTH):
        running = full(0.0, _PANEL, _DEPTH), full(0.0, _PANEL, _DEPTH)
        for column in range(d):
            x = take(bench.band, iota(_DEPTH) + r, column, 1)
            running = fold(formula, running, x, load(lanes, (panel, column, 0), _PANEL), column)
        store(bench.totals, (r, 0), running[0])
        store(bench.tallies, (r, 0), running[1])


@variant(_meet, NarrowProducts)
def _meet_narrowly(
    formula: NarrowProducts, bench: _Bench, count: int, lanes: Array, panel: int, d: int
) -> None:
    """A panel of float32 is only half as wide, so an even one brings the next along."""
    if panel % 2:
        for r in range(count):
            store(bench.totals, (r, 0), load(bench.ahead, (r, 0), _PANEL))
        return
    own, following = lanes[panel], lanes[minimum(panel + 1, lanes.shape[0] - 1)]
    for r in range(0, count, _DEPTH):
        store(bench.totals, (r, 0), full(0.0, _PANEL, _DEPTH))
        store(bench.ahead, (r, 0), full(0.0, _PANEL, _DEPTH))
        for run in range(0, d, _NARROW_RUN):
            total = other = full(np.float32(0), _PANEL, _DEPTH)
            for column in range(run, minimum(run + _NARROW_RUN, d)):
                x = take(bench.band, iota(_DEPTH) + r, column, 1)
                total = muladd(x, load(own, (column, 0), _PANEL), total)
                other = muladd(x, load(following, (column, 0), _PANEL), other)
            store(
                bench.totals, (r, 0), load_rows(bench.totals, r, _PANEL, _DEPTH) + to_float64(total)
            )
            store(
                bench.ahead, (r, 0), load_rows(bench.ahead, r, _PANEL, _DEPTH) + to_float64(other)
            )


@inline
def _write(out: Array, i: int, first: int, values: Vector) -> None:
    if first + _PANEL <= out.shape[1]:
        store(out, (i, first), values)
    else:
        for lane in range(out.shape[1] - first):
            out[i, first + lane] = lane_of(values, lane)


@inline
def _write_mirrored(bench: _Bench, out: Array, top: int, count: int, first: int) -> None:
    for r in range(0, count, _PANEL):
        store(bench.tallies, (0, 0), transpose(load_rows(bench.totals, r, _PANEL, _PANEL)))
        for lane in range(minimum(out.shape[0] - first, _PANEL)):
            _write(out, first + lane, top + r, load(bench.tallies, (lane, 0), _PANEL))


@kernel
def _fill(
    formula: Formula,
    rows: Rows,
    panels: Panels,
    mirrors: bool,
    bench: _Bench,
    out: Array,
    start: int,
    stop: int,
) -> None:
    for top in range(start, stop, _BAND):
        count = minimum(stop - top, _BAND)
        _load_band(rows, panels.origin, bench, top, count)
        for first in range(0, top + count if mirrors else out.shape[1], _PANEL):
            _meet(formula, bench, count, panels.lanes, first // _PANEL, rows.values.shape[1])
            for r in range(count):
                total = load(bench.totals, (r, 0), _PANEL)
                total = _restore(formula, total, rows, top + r, bench.norms[r], panels, first)
                values = finish(formula, total, load(bench.tallies, (r, 0), _PANEL))
                store(bench.totals, (r, 0), values)
                _write(out, top + r, first, values)
            if mirrors:
                _write_mirrored(bench, out, top, count, first)


@kernel
def _fill_column(
    formula: Formula, lanes: Doubles, item: Doubles, out: Doubles, start: int, stop: int
) -> None:
    for panel in range(start, stop):
        running = full(0.0, _PANEL, 1), full(0.0, _PANEL, 1)
        for column in range(item.shape[0]):
            x = load(lanes, (panel, column, 0), _PANEL)
            running = fold(formula, running, x, load(item, column, 1), column)
        store(out, panel * _PANEL, finish(formula, running[0], running[1]))


def _pair_cost(formula: Formula, d: int) -> float:
    if isinstance(formula, Arc | Powers):
        return 20 + 10 * d
    return 2 + d / (15 if isinstance(formula, Products | NarrowProducts) else 5)


def fill_pairs(
    formula: Formula, points: Points, panels: Panels, out: Array, *, mirrors: bool = False
) -> None:
    """Fill `out` (n, m). With `mirrors` the panels hold the rows, and each pair is done once."""
    benches = PerWorker(lambda: _new_bench(panels.lanes))
    spread(
        lambda start, stop, worker: _fill(
            formula, points.rows, panels, mirrors, benches[worker], out, start, stop
        ),
        points.n,
        points.n * points.width + out.size * _pair_cost(formula, points.d),
        step=_BAND,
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

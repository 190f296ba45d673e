"""A formula for every pair: a band of rows meets the other items, a panel of them at a time."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.formulas import (
    Arc,
    Formula,
    Powers,
    Products,
    Squares,
    finish,
    fold,
)
from fastclust.geometry.distance import PAIRS, squared_distances
from fastclust.geometry.frame import median_of_sample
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
    store,
    sum_lanes,
    take,
    transpose,
    with_lane,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, read_padded

_PANEL = 8  # items side by side
_DEPTH = 4 if LANES == 16 else 8  # rows at once, to fill half of the registers
_BAND = 32  # rows that share each trip through the panels
_ACCURACY = 1e-12
_NEAR_UNDERFLOW = 2.0**-960


class Panels(NamedTuple):
    exact: Doubles  # (m, width)
    origin: Doubles  # (width,); 0 except for products
    lanes: Doubles  # (m / _PANEL, width, _PANEL), relative to the origin
    norms: Doubles  # squared, padded to whole panels


class _Bench(NamedTuple):
    band: Doubles  # (_BAND, width), relative to the origin
    norms: Doubles
    totals: Doubles  # (_BAND, _PANEL)
    tallies: Doubles


def doubt(terms: Any, takes_root: bool) -> Any:
    """A square below this share of |y|**2 + |z|**2 may have lost too many digits.

    It is off by at most (terms + 6) * 2**-52 of that sum, and its root by half as much.
    """
    return (terms + 6) * (2.0**-53 / _ACCURACY) * (1 if takes_root else 2)


_doubt = inline(doubt)


def quick_squares(formula: Squares, m: int, d: int) -> Formula:
    """Products, unless there are so few columns or items that they would save nothing."""
    return Products(*formula) if d > 4 and m * d > 32 else formula


def panels_of(positions: Doubles, formula: Formula) -> Panels:
    """For the padded `positions`."""
    m, width = positions.shape
    centered, origin = np.zeros((round_up(m, _PANEL), width)), np.zeros(width)
    if isinstance(formula, Products):
        origin = median_of_sample(positions)
    np.subtract(positions, origin, out=centered[:m])
    lanes = aligned_zeros((len(centered) // _PANEL, width, _PANEL), np.float64)
    lanes[:] = centered.reshape(-1, _PANEL, width).transpose(0, 2, 1)
    return Panels(positions, origin, lanes, np.einsum("ij,ij->i", centered, centered))


@inline
def _load_band(rows: Rows, origin: Doubles, bench: _Bench, start: int, count: int) -> None:
    for r in range(count):
        norm = full(0.0, COLUMNS, 1)
        for column in range(0, rows.values.shape[1], COLUMNS):
            y = read_padded(rows, start + r, column) - load(origin, column, COLUMNS)
            store(bench.band, (r, column), y)
            norm = muladd(y, y, norm)
        bench.norms[r] = sum_lanes(norm)


@generic
def _restore(
    formula: Formula, total: Vector, rows: Rows, i: int, norm: float, panels: Panels, first: int
) -> Vector:
    """The total that `finish` expects, for row `i` and the items from `first` on."""
    return total


@variant(_restore, Products)
def _squares_from_products(
    formula: Products, total: Vector, rows: Rows, i: int, norm: float, panels: Panels, first: int
) -> Vector:
    m, size = panels.exact.shape[0], load(panels.norms, first, _PANEL) + norm
    squares = muladd(total, -2.0, size)
    limit = muladd(size, _doubt(rows.values.shape[1], formula.takes_root), _NEAR_UNDERFLOW)
    doubtful = bits((squares <= limit) & (iota(_PANEL) < m - first))
    if not doubtful:
        return squares
    for lane in range(0, _PANEL, PAIRS):
        if doubtful >> lane & (2**PAIRS - 1):
            labels = minimum(iota(PAIRS) + first + lane, m - 1)
            defined = squared_distances(rows, full(np.uint32(i), PAIRS, 1), panels.exact, labels)
            for pair in range(PAIRS):
                if doubtful >> lane + pair & 1:
                    squares = with_lane(squares, lane + pair, lane_of(defined, pair))
    return squares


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
            for r in range(0, count, _DEPTH):
                running = full(0.0, _PANEL, _DEPTH), full(0.0, _PANEL, _DEPTH)
                for column in range(rows.values.shape[1]):
                    x = take(bench.band, iota(_DEPTH) + r, column, 1)
                    z = load(panels.lanes, (first // _PANEL, column, 0), _PANEL)
                    running = fold(formula, running, x, z, column)
                store(bench.totals, (r, 0), running[0])
                store(bench.tallies, (r, 0), running[1])
            for r in range(count):
                # The diagonal is symmetric only if both sides use the same norms.
                norm = panels.norms[top + r] if mirrors else bench.norms[r]
                total = load(bench.totals, (r, 0), _PANEL)
                total = _restore(formula, total, rows, top + r, norm, panels, first)
                values = finish(formula, total, load(bench.tallies, (r, 0), _PANEL))
                store(bench.totals, (r, 0), values)
                _write(out, top + r, first, values)
            if mirrors:
                _write_mirrored(bench, out, top, count, first)


@kernel
def _fill_column(
    formula: Formula, panels: Panels, item: Doubles, out: Doubles, start: int, stop: int
) -> None:
    for panel in range(start, stop):
        running = full(0.0, _PANEL, 1), full(0.0, _PANEL, 1)
        for column in range(item.shape[0]):
            x = load(panels.lanes, (panel, column, 0), _PANEL)
            running = fold(formula, running, x, load(item, column, 1), column)
        store(out, panel * _PANEL, finish(formula, running[0], running[1]))


def _pair_cost(formula: Formula, d: int) -> float:
    if isinstance(formula, Arc | Powers):
        return 20 + 10 * d
    return 2 + d / (12 if isinstance(formula, Products) else 5)


def fill_pairs(
    formula: Formula, points: Points, panels: Panels, out: Array, *, mirrors: bool = False
) -> None:
    """Fill `out` (n, m). With `mirrors` the panels hold the rows, and each pair is done once."""
    width = points.width
    benches = PerWorker(
        lambda: _Bench(
            aligned_zeros((_BAND, width), np.float64),
            np.zeros(_BAND),
            *np.zeros((2, _BAND, _PANEL)),
        )
    )
    spread(
        lambda start, stop, worker: _fill(
            formula, points.rows, panels, mirrors, benches[worker], out, start, stop
        ),
        points.n,
        points.n * width + out.size * _pair_cost(formula, points.d),
        step=_BAND,
    )


def column_of(formula: Formula, panels: Panels, item: Doubles) -> Doubles:
    """From each of the panels' items to one more, by a formula that is not quick."""
    out = np.empty(len(panels.norms))
    spread(
        lambda start, stop, _: _fill_column(formula, panels, item, out, start, stop),
        len(panels.lanes),
        len(out) * _pair_cost(formula, len(item)) * 2,
    )
    return out[: len(panels.exact)]

"""Sums of distances that are computed and added in one loop, so that no tile is stored."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.centers import WIDEST_BY_DIFFERENCES
from fastclust.geometry.dissimilarity.formulas import (
    Differences,
    Formula,
    Gaps,
    Products,
    Squares,
    finish,
    fold,
)
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.panels import PANEL, panels_of
from fastclust.geometry.dissimilarity.products import doubt, narrow_doubt
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.geometry.frame import median_of_rows
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import (
    Vector,
    accumulate,
    add_rows,
    as_column,
    bits,
    full,
    greatest_of_columns,
    iota,
    load,
    muladd,
    sum_of_rows,
    take,
    to_float64,
    where,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS

_QUAD = 4  # rows at once
_FEWEST_MEMBERS = 8  # of the mean cluster; with fewer, most lanes would be masked
_WIDEST = 100  # columns; longer sums need blocks to keep their digits, and chunks leave the cache
_NARROW_GAPS = 2.0**56  # Squares of gaps between this and its inverse fit float32.
_LEAST_WIDE_GAP = 2.0**-480  # the same for float64, at the small end


class Form(NamedTuple):
    formula: Formula
    d: int
    dtype: type
    origin: Doubles | None = None  # if products are used
    doubt: float = 0.0  # the share of its norms below which such a square has cancelled


class Pack(NamedTuple):
    """A chunk's panels, each flat."""

    plain: Array
    shifted: Array  # about the origin; empty if products are not used
    norms: Array  # of those, squared

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.plain.dtype


class Sums(NamedTuple):
    across: Doubles  # (the columns' runs, rows), padded to whole panels
    down: Doubles  # (the rows' runs, columns), or no runs if they are not wanted


def fused_form(items: Items, mean_size: float) -> Form | None:
    """None if the metric has none, or if it would not pay for clusters of this size."""
    if not isinstance(items, Vectors) or not isinstance(formula := items.formula, Squares | Gaps):
        return None
    points = items.points
    if points.is_sparse or points.on_sphere or points.d > _WIDEST or mean_size < _FEWEST_MEMBERS:
        return None
    extent = points.extent
    fits = max(extent.magnitude, 1 / extent.quantum) < _NARROW_GAPS
    dtype = np.float32 if items.dtype == np.float32 and fits else np.float64
    if isinstance(formula, Gaps):
        return Form(formula, points.d, dtype)
    form = Form(Differences(*formula), points.d, dtype)
    if points.d <= WIDEST_BY_DIFFERENCES or extent.quantum < _LEAST_WIDE_GAP:
        return form
    share = (narrow_doubt if dtype is np.float32 else doubt)(points.d, formula.takes_root)
    return form._replace(origin=median_of_rows(points), doubt=share)


def pack(points: Points, form: Form) -> Pack:
    plain = panels_of(points, None, form.dtype).lanes.reshape(-1)
    if form.origin is None:
        return Pack(plain, plain[:0], plain[:0])
    shifted = panels_of(points, form.origin, form.dtype)
    # Spare lanes hold what threads left there, which must not decide how a panel is summed.
    spare = -points.n % PANEL
    shifted.lanes[-1, :, PANEL - spare :] = 0
    shifted.norms[points.n :] = 0
    return Pack(plain, shifted.lanes.reshape(-1), shifted.norms.astype(form.dtype))


@inline
def _totals(formula: Formula, rows: Array, r: int, columns: Array, at: int, d: int) -> Vector:
    """Between four rows from `r` on, and the panel of columns from `at` on."""
    width, zeros = (d + COLUMNS - 1) & -COLUMNS, full(rows.dtype.type(0), PANEL, _QUAD)
    first, running, column = (r & -PANEL) * width + (r & PANEL - 1), (zeros, zeros), 0
    while True:
        x = take(rows, (first, first + 1, first + 2, first + 3), column * PANEL, 1)
        z = load(columns, at * width + column * PANEL, PANEL)
        running, column = fold(formula, running, x, z, column), column + 1
        if column == d:
            return running[0]


@inline
def _by_products(
    rows: Pack, r: int, columns: Pack, at: int, d: int, share: float
) -> tuple[Vector, bool]:
    """The squares, and whether all are above this `share` of their norms."""
    products = _totals(Products(False, False), rows.shifted, r, columns.shifted, at, d)
    size = load(columns.norms, at, PANEL) + as_column(load(rows.norms, r, _QUAD))
    squares = muladd(products, -2, size)
    return squares, not bits(greatest_of_columns(size * share - squares) >= 0)


@inline
def _is_inside(places: Vector, start: int, stop: int) -> Vector:
    return (places >= start) & (places < stop)


@kernel
def add_fused(
    formula: Formula,
    d: int,
    share: float,
    rows: Pack,
    row_edges: Array,
    columns: Pack,
    edges: Array,
    sums: Sums,
) -> None:
    """Once products have cancelled, four rows finish that run by differences."""
    zero = rows.plain.dtype.type(0)
    for run in range(edges.shape[0] - 1):
        left, right = edges[run], edges[run + 1]
        for row_run in range(row_edges.shape[0] - 1):
            top, bottom = row_edges[row_run], row_edges[row_run + 1]
            for r in range(top & -_QUAD, bottom, _QUAD):
                across, is_sound = full(zero, PANEL, _QUAD), share > 0
                for at in range(left & -PANEL, right, PANEL):
                    totals = across
                    if is_sound:
                        totals, is_sound = _by_products(rows, r, columns, at, d, share)
                    if not is_sound:
                        totals = _totals(formula, rows.plain, r, columns.plain, at, d)
                    values = finish(formula, totals, totals)
                    if at < left or at + PANEL > right:
                        values = where(_is_inside(iota(PANEL) + at, left, right), values, 0)
                    if r < top or r + _QUAD > bottom:
                        values = where(
                            _is_inside(as_column(iota(_QUAD) + r), top, bottom), values, 0
                        )
                    across += values
                    if sums.down.shape[0]:
                        down = add_rows(full(-zero, PANEL, 1), values)
                        accumulate(sums.down, (row_run, at), to_float64(down))
                accumulate(sums.across, (run, r), to_float64(sum_of_rows(across)))

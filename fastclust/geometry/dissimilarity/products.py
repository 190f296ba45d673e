"""Squared distances from inner products: when they pay, and mending those that cancel."""

import numpy as np

from fastclust.geometry.dissimilarity.formulas import Formula, NarrowProducts, Products, Squares
from fastclust.geometry.dissimilarity.panels import PANEL, Panels, panels_of
from fastclust.geometry.frame import ROUNDOFF, median_of_rows
from fastclust.runtime.jit import generic, inline, variant
from fastclust.runtime.simd import (
    Vector,
    bits,
    full,
    iota,
    load,
    muladd,
    pop_bit,
    sum_lanes,
    with_lane,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, read_padded

NARROW_RUN = 32  # columns that are summed in float32
FINE, COARSE = 1e-12, 1e-5  # relative errors of quick values
_FIT_FOR_NARROW = (1e-10, 1e12)


def doubt(terms: int, takes_root: bool) -> float:
    """A square below this share of |y|**2 + |z|**2 may have lost too many digits.

    It is off by at most (terms + 6) * 2**-52 of that sum, and its root by half as much.
    """
    return (terms + 6) * (2.0**-53 / FINE) * (1 if takes_root else 2)


def narrow_doubt(terms: int, takes_root: bool) -> float:
    """The same in float32. A term is rounded twice by narrowing, and once for each addition."""
    return (terms + 4) * ROUNDOFF / COARSE * (0.5 if takes_root else 1.0)


_doubt, _narrow_doubt = inline(doubt), inline(narrow_doubt)


def quick_squares(formula: Squares, m: int, d: int) -> Formula:
    """Products, unless there are so few columns or items that they would save nothing."""
    return Products(*formula) if d > 2 and m * d > 32 else formula


def coarse_squares(formula: Squares, points: Points, others: Points) -> Formula:
    magnitude = max(points.extent.magnitude, others.extent.magnitude)
    if points.d > NARROW_RUN and _FIT_FOR_NARROW[0] < magnitude < _FIT_FOR_NARROW[1]:
        return NarrowProducts(*formula)
    return quick_squares(formula, others.n, points.d)


def panels_for(formula: Formula, points: Points) -> Panels:
    if not isinstance(formula, Products | NarrowProducts):
        return panels_of(points)
    dtype = np.float32 if isinstance(formula, NarrowProducts) else np.float64
    return panels_of(points, median_of_rows(points), dtype)


@generic
def restore(
    formula: Formula, total: Vector, rows: Rows, i: int, norm: float, panels: Panels, first: int
) -> Vector:
    """The total that `finish` expects, for row `i` and the items from `first` on."""
    return total


@inline
def _redo(squares: Vector, limit: Vector, rows: Rows, i: int, others: Rows, first: int) -> Vector:
    """Replace the squares that are not above `limit` with sums of squared differences."""
    doubtful = bits((squares <= limit) & (iota(PANEL) < others.values.shape[0] - first))
    while doubtful:
        (lane, doubtful), total = pop_bit(doubtful), full(0.0, COLUMNS, 1)
        for column in range(0, rows.values.shape[1], COLUMNS):
            offset = read_padded(rows, i, column) - read_padded(others, first + lane, column)
            total += offset * offset
        squares = with_lane(squares, lane, sum_lanes(total))
    return squares


@variant(restore, Products)
def _from_products(
    formula: Products, total: Vector, rows: Rows, i: int, norm: float, panels: Panels, first: int
) -> Vector:
    size = load(panels.norms, first, PANEL) + norm
    limit = muladd(size, _doubt(rows.values.shape[1], formula.takes_root), 2.0**-960)
    return _redo(muladd(total, -2.0, size), limit, rows, i, panels.rows, first)


@variant(restore, NarrowProducts)
def _from_narrow_products(
    formula: NarrowProducts,
    total: Vector,
    rows: Rows,
    i: int,
    norm: float,
    panels: Panels,
    first: int,
) -> Vector:
    size = load(panels.norms, first, PANEL) + norm
    share = _narrow_doubt(NARROW_RUN, formula.takes_root)
    return _redo(
        muladd(total, -2.0, size), muladd(size, share, 2.0**-80), rows, i, panels.rows, first
    )

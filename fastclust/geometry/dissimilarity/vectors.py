"""The metrics on rows of numbers."""

import copy
import math
from collections.abc import Hashable, Iterable
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity import formulas
from fastclust.geometry.dissimilarity.blocks import column_of, fill_pairs
from fastclust.geometry.dissimilarity.formulas import Formula, Powers, Squares
from fastclust.geometry.dissimilarity.items import LARGEST, Items
from fastclust.geometry.dissimilarity.pairs import (
    ByColumn,
    by_column,
    fill_by_sparse_products,
    fill_sparse_pairs,
)
from fastclust.geometry.dissimilarity.products import (
    COARSE,
    coarse_squares,
    panels_for,
    quick_squares,
)
from fastclust.geometry.metric import lengths_of
from fastclust.geometry.nearest import clearly_nearest
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.sources.checks import as_matrix, is_sparse
from fastclust.sources.outline import SMALLEST_MAGNITUDE
from fastclust.sources.points import Points
from fastclust.sources.settings import as_amount
from fastclust.sources.sparse import SparsePoints, as_sparse

_LEAST_POWER = 0.1  # The root of a smaller one soon overflows.
_FEWEST_TO_FILTER = 256  # rows, to repay preparing the others
_FLOAT32_ROUNDING = 1 + 2.0**-22


class Vectors(Items):
    def __init__(self, points: Points, formula: Formula, dtype: np.dtype[Any]) -> None:
        self.points, self.formula, self.dtype = points, formula, dtype
        self.n, self.d = points.n, points.d
        self.has_quick_form = isinstance(formula, Squares | Powers)
        self._packed: dict[type, Any] = {}

    def _select(self, ids: Array) -> None:
        self.points, self._packed = self.points.subset(ids.astype(np.uint32)), {}

    def _pack(self, formula: Formula) -> Any:
        """These items as the columns of a block. They often meet many bands of rows."""
        if type(formula) not in self._packed:
            self._packed[type(formula)] = panels_for(formula, self.points)
        return self._packed[type(formula)]

    def _fill_sparse(self, others: Self, out: Array, *, quick: bool) -> None:
        kept, formula = others._packed, self.formula
        if SparsePoints not in kept:
            kept[SparsePoints] = as_sparse(others.points)
        sides = as_sparse(self.points), kept[SparsePoints]
        if not (quick and isinstance(formula, Squares)):
            return fill_sparse_pairs(formula, *sides, out)
        if ByColumn not in kept:
            kept[ByColumn] = by_column(sides[1])
        return fill_by_sparse_products(formula, *sides, kept[ByColumn], out)

    def _fill(self, others: Self, out: Array, tolerance: float) -> None:
        formula = self.formula
        if self.points.is_sparse or others.points.is_sparse:
            return self._fill_sparse(others, out, quick=bool(tolerance))
        if tolerance >= COARSE and isinstance(formula, Squares):
            formula = coarse_squares(formula, self.points, others.points)
        elif tolerance and isinstance(formula, Squares):
            formula = quick_squares(formula, others.n, self.points.d)
        elif tolerance and isinstance(formula, Powers):
            formula = formula._replace(is_quick=True)
        return fill_pairs(formula, self.points, others._pack(formula), out, mirrors=others is self)

    def _column(self, pool: Self, row: int) -> Doubles:
        if self.points.is_sparse or pool.points.is_sparse:
            return super()._column(pool, row)
        return column_of(
            self.formula, self._pack(self.formula), pool.points.at(slice(row, row + 1))[0]
        )

    def clearly_nearest(self, others: Self) -> Indices | None:
        sides = self.points, others.points
        is_plain = all(not side.is_sparse and side.scales.all() for side in sides)
        fits = isinstance(self.formula, Squares) and is_plain and self.d == others.d
        if not fits or self.n < _FEWEST_TO_FILTER:
            return None
        # The filter forms no dissimilarity, so it would not refuse one that is too large.
        reach = sum(side.extent.magnitude for side in sides)
        return clearly_nearest(*sides) if reach <= math.sqrt(LARGEST / self.points.d) else None

    def squared(self) -> Self | None:
        """The same rows under the square of a Euclidean metric, which needs no rounded root."""
        if not (isinstance(self.formula, Squares) and self.formula.takes_root):
            return None
        other = copy.copy(self)
        other.formula = self.formula._replace(takes_root=False)
        return other

    def originals(self, X: Any, ids: Array) -> Any:
        rows = super().originals(X, ids)
        return rows if rows.dtype.kind in "biuf" else rows.astype(np.float64)

    def _keys(self, ids: Array) -> Iterable[Hashable]:
        return super()._keys(ids) if self.points.is_sparse else map(bytes, self.points.X[ids])


def _checked(X: ArrayLike, name: str) -> Points:
    """Dense or sparse."""
    try:
        return (SparsePoints if is_sparse(X) else Points)(X, name=name)
    except ValueError as error:
        if "only numbers" in str(error):
            error.add_note("metric='gower' takes mixed tables, and metric='levenshtein' strings.")
        raise


def _summable(X: ArrayLike, name: str) -> Points:
    points = _checked(X, name)
    points.require_summable()
    return points


def _plain(X: ArrayLike, name: str, formula: Formula) -> Vectors:
    points = _summable(X, name)
    return Vectors(points, formula, points.dtype)


def euclidean(X: ArrayLike, name: str) -> Vectors:
    return _plain(X, name, Squares(takes_root=True, on_sphere=False))


def sqeuclidean(X: ArrayLike, name: str) -> Vectors:
    """Always float64, since float32 cannot hold the squares of all its values."""
    formula = Squares(takes_root=False, on_sphere=False)
    return Vectors(_summable(X, name), formula, np.dtype(np.float64))


def manhattan(X: ArrayLike, name: str) -> Vectors:
    return _plain(X, name, formulas.Gaps(takes_largest=False))


def chebyshev(X: ArrayLike, name: str) -> Vectors:
    return _plain(X, name, formulas.Gaps(takes_largest=True))


def minkowski(X: ArrayLike, name: str, p: float = 2, w: ArrayLike | None = None) -> Vectors:
    p = math.inf if p == math.inf else as_amount(p, "p")
    if w is None and p in (1, 2, math.inf):
        return {1: manhattan, 2: euclidean, math.inf: chebyshev}[p](X, name)
    points = _summable(X, name)
    weights = np.ones(points.d) if w is None else np.array(w, np.float64)
    if not _LEAST_POWER <= p < math.inf:
        raise ValueError(f"p must be at least {_LEAST_POWER}, and finite if w is given, not {p}.")
    if weights.shape != (points.d,) or not ((weights >= 0) & (weights < 1e30)).all():
        raise ValueError(f"w needs a weight from 0 to 1e30 for each of {points.d} columns.")
    if abs(p * math.log2(2 * points.extent.magnitude or 1)) > 850:
        raise ValueError(
            f"With p={p}, powers of values up to {points.extent.magnitude:.3g} do not fit float64. "
            f"Scale {name} to about 1, or use metric='chebyshev'."
        )
    return Vectors(points, Powers(p, weights, is_quick=False), points.dtype)


def hamming(X: ArrayLike, name: str) -> Vectors:
    points = _checked(X, name)
    return Vectors(points, formulas.Mismatches(points.d), points.dtype)


def jaccard(X: ArrayLike, name: str) -> Vectors:
    points = _checked(X, name)
    return Vectors(_checked(points.X != 0, name), formulas.Overlap(if_both_empty=0.0), points.dtype)


@kernel
def _fill_cosines(rows: Doubles) -> None:
    """By the C library, as `math.cos` is. NumPy's may differ from one CPU to another."""
    for i in range(rows.shape[0]):
        rows[i, 2] = math.cos(rows[i, 0])


def haversine(X: ArrayLike, name: str) -> Vectors:
    points = Points(X, name=name)
    if points.d != 2:
        raise ValueError(f"Haversine needs 2 columns, latitude and longitude, not {points.d}.")
    places = points.at(slice(None))
    half_turn = math.pi * _FLOAT32_ROUNDING
    is_outside = (abs(places[:, 0]) > half_turn / 2) | (abs(places[:, 1]) > 2 * half_turn)
    if is_outside.any():
        row = is_outside.argmax()
        raise ValueError(
            f"Haversine needs latitude, then longitude, in radians, but row {row} of {name} is "
            f"{places[row].tolist()}. Convert degrees with np.radians({name})."
        )
    _fill_cosines(rows := places.take([0, 1, 0], axis=1))
    items = Vectors(Points(rows), formulas.Arc(2.0), np.dtype(np.float64))
    items.d = points.d
    return items


def nan_euclidean(X: ArrayLike, name: str, missing_values: float = math.nan) -> Vectors:
    if hasattr(X, "iloc") and np.asarray(X).dtype == object:  # pandas' NA is not a float.
        X = cast(Any, X).to_numpy(object, na_value=np.nan)
    values, dtype = as_matrix(X, name)
    if not math.isnan(missing_values):
        values = np.where(values == missing_values, np.nan, values)
    _summable(np.where(np.isnan(values), 0, values), name)
    items = Vectors(Points(values, lazy=True), formulas.SharedSquares(values.shape[1]), dtype)
    items.may_be_invalid = True
    return items


class _Directions(Vectors):
    """A zero row is at 1 from any other row, as in scikit-learn, and at 0 from its like."""

    def __init__(self, points: Points, dtype: np.dtype[Any]) -> None:
        lengths = lengths_of(points)
        lengths[lengths < SMALLEST_MAGNITUDE] = np.inf
        formula = Squares(takes_root=False, on_sphere=True)
        super().__init__(points.scaled(1 / lengths), formula, dtype)

    def _mend(self, scales: Doubles, out: Array) -> None:
        is_zero, other_is_zero = self.points.scales == 0, scales == 0
        if is_zero.any() or other_is_zero.any():
            out[is_zero], out[:, other_is_zero] = ~other_is_zero, ~is_zero[:, None]

    def _fill(self, others: Self, out: Array, tolerance: float) -> None:
        super()._fill(others, out, tolerance)
        self._mend(others.points.scales, out)

    def _column(self, pool: Self, row: int) -> Doubles:
        column = super()._column(pool, row)
        self._mend(pool.points.scales[row : row + 1], column[:, None])
        return column


def cosine(X: ArrayLike, name: str) -> Vectors:
    points = _checked(X, name)
    return _Directions(points, points.dtype)


def correlation(X: ArrayLike, name: str) -> Vectors:
    points = Points(X, name=name)
    points.require_summable()
    rows = points.at(slice(None))
    rows -= rows[:, :1].copy()  # This keeps the digits of a row that is far from 0.
    if not (varies := rows.any(axis=1)).all():
        raise ValueError(
            f"Row {varies.argmin()} of {name} is constant, so it has no correlation. "
            "Drop such rows, or use another metric."
        )
    rows -= rows.cumsum(axis=1)[:, -1:] / points.d  # `sum` would not add in column order.
    return _Directions(Points(rows), points.dtype)

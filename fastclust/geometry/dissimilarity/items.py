"""Things that can be compared, under one metric."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from fastclust.geometry.dissimilarity.products import COARSE, FINE
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.sources.memory import new_distances
from fastclust.sources.reorder import rows_at

QUICK_ERROR = 2.0**-30  # between a quick value and the definition's, with room to spare
LARGEST = 1e220  # Weighted sums of such dissimilarities stay far from overflow.


def _are_valid(values: Array) -> bool:
    return bool(values.min() >= 0 and float(values.max()) <= LARGEST)


class Items(ABC):
    """Checked items, as a `Metric` makes them from what the caller passed.

    Attributes
    ----------
    n, d : the number of items, and of their columns if they have any
    ids : for a selection, the caller's row numbers
    dtype : of the dissimilarities that are handed to the caller
    kept_as : for a costly metric, a dtype that holds its values exactly
    may_be_invalid : whether checked items can still give NaN, or a negative value
    has_quick_form : whether a quick value can differ from the definition's
    is_thread_safe : whether several threads may ask for blocks at once
    """

    n: int
    d: int | None = None
    ids: Array | None = None
    dtype: np.dtype[Any] = np.dtype(np.float64)
    kept_as: type | None = None
    may_be_invalid = False
    is_symmetric = True
    has_quick_form = False
    is_thread_safe = True

    @abstractmethod
    def _select(self, ids: Array) -> None:
        """Keep only these items, without writing to any array."""

    @abstractmethod
    def _fill(self, others: Self, out: Array, tolerance: float) -> None: ...

    def _column(self, pool: Self, row: int) -> Doubles:
        return self.to(pool.take(np.array([row])))[:, 0]

    def column(self, pool: Self, row: int) -> Doubles:
        """Every item's valid dissimilarity to one row of `pool`, by the definition."""
        values = self._column(pool, row)
        if not _are_valid(values):
            self.require_valid(pool.take(np.array([row])), values[:, None])
        return values

    def take(self, ids: Array) -> Self:
        part = object.__new__(type(self))  # copy.copy takes longer than all the rest.
        vars(part).update(vars(self))
        part.n, part.ids = len(ids), self.row_numbers(ids)
        part._select(ids)
        return part

    def row_numbers(self, ids: Array) -> Array:
        return ids if self.ids is None else self.ids[ids]

    def originals(self, X: Any, ids: Array) -> Any:
        """These items as the caller gave them in `X`."""
        return rows_at(X, ids)

    def _keys(self, ids: Array) -> Iterable[Hashable]:
        """Items with equal keys are equally far from every point."""
        return list(ids)

    def first_copies(self, ids: Array) -> Array:
        """A mask that leaves out items known to equal an earlier one of `ids`."""
        firsts: dict[Hashable, int] = {}
        return np.array(
            [firsts.setdefault(key, at) == at for at, key in enumerate(self._keys(ids))]
        )

    def _new_matrix(self, others: Self, dtype: DTypeLike) -> Array:
        if self.d and others.d and self.d != others.d:
            raise ValueError(f"Cannot compare rows of {self.d} features with rows of {others.d}.")
        return new_distances(self.n, others.n, dtype)

    def to(self, others: Self, dtype: DTypeLike = np.float64, *, quick: bool = False) -> Array:
        """The (n, m) dissimilarities, by the definition or, if `quick`, within 1e-12 of it."""
        out = self._new_matrix(others, dtype)
        self._fill(others, out, FINE if quick else 0)
        return out

    def for_caller(self, others: Self, dtype: DTypeLike) -> Array:
        """The quickest dissimilarities that suit results of this dtype."""
        out = self._new_matrix(others, dtype)
        self._fill(others, out, COARSE if out.itemsize == 4 else FINE)
        return out

    def among(self) -> Array:
        """The quick (n, n) dissimilarities, which are exactly symmetric."""
        return self.for_caller(self, self.dtype)

    def valid_to(self, others: Self, *, quick: bool = False) -> Doubles:
        """`to`, for a method that cannot use NaN or a negative value."""
        if others.n == 1 and not quick:
            return self.column(others, 0)[:, None]
        return self.require_valid(others, self.to(others, quick=quick))

    def clearly_nearest(self, others: Self) -> Indices | None:
        """If there is a shortcut: each item's nearest of `others`, or their number if in doubt."""
        return None

    def within(self, others: Self, limit: float) -> Array:
        """A mask of the pairs whose value, by the definition, is at most `limit`. NaN is not."""
        values = self.to(others, quick=True)
        if not self.has_quick_form:
            return values <= limit
        mask = values <= limit * (1 + QUICK_ERROR)
        rows = np.flatnonzero((mask & (values >= limit * (1 - QUICK_ERROR))).any(axis=1))
        if len(rows):
            mask[rows] = self.take(rows).to(others) <= limit
        return mask

    def require_valid(self, others: Self, values: Array) -> Array:
        if not _are_valid(values):
            is_valid = (values >= 0) & (values <= np.float64(LARGEST))
            i, j = np.array(divmod(is_valid.argmin(), others.n))
            hint = " Rows with missing values must share a column." * bool(np.isnan(values[i, j]))
            raise ValueError(
                f"The dissimilarity from row {self.row_numbers(i)} to row {others.row_numbers(j)} "
                f"is {values[i, j]}, but must be a number from 0 to {LARGEST}.{hint}"
            )
        return values

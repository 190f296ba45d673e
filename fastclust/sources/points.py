"""Checked, weighted rows in memory."""

import copy
import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Array, Doubles, Indices, read_only, round_up
from fastclust.sources.checks import as_matrix, as_weights, require_finite
from fastclust.sources.distinct import Distinct, find_distinct
from fastclust.sources.extent import Extent, measure
from fastclust.sources.reorder import put_back, taken
from fastclust.sources.rows import COLUMNS, as_rows, padded

UNWEIGHTED = read_only(np.empty(0))
_UNIT_WEIGHTS = Extent(1.0, 1.0, 1.0)
_HEADROOM = 2**12  # Exact summation needs this much room above its largest term.
_SMALLEST_MAGNITUDE = 1e-140  # Below it, squared differences lose digits to underflow.


def _finite_extent(X: Array, name: str) -> Extent:
    extent = measure(X)
    if not extent.is_finite:
        require_finite(X, name)
    return extent


class Points:
    """The rows of one job. Unless `lazy`, they are checked at once to be finite.

    Attributes
    ----------
    X, rows : the (n, d) matrix, and the same as kernels read it
    width : d, padded to whole vectors
    weights : one for each row, or empty if there are none
    dtype : the dtype of centres
    order : for a reordered copy, each row's position before
    repeats : for merged rows, whose weights count their copies, where those copies are
    """

    def __init__(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        name: str = "X",
        lazy: bool = False,
    ) -> None:
        self.X, self.dtype = as_matrix(X, name)
        self.n: int = self.X.shape[0]
        self.d: int = self.X.shape[1]
        self.rows, self.width = as_rows(self.X), round_up(self.d, COLUMNS)
        self.order: Indices | None = None
        self.repeats: Distinct | None = None
        self.copied_bytes = self.X.nbytes if self.X.flags.owndata and self.X is not X else 0
        self._name, self._extent = name, None if lazy else _finite_extent(self.X, name)
        self.weighted = sample_weight is not None
        self.weights, self.weight_extent = UNWEIGHTED, _UNIT_WEIGHTS
        if sample_weight is not None:
            self.weights = read_only(as_weights(sample_weight, self.n))
            self.weight_extent = measure(self.weights)
        self.n_present = int(np.count_nonzero(self.weights)) if self.weighted else self.n

    @property
    def extent(self) -> Extent:
        self._extent = self._extent or _finite_extent(self.X, self._name)
        return self._extent

    def merged(self) -> "Points | None":
        """Each distinct row once, if the rows are unweighted and repeat enough."""
        if self.weighted or (found := find_distinct(self.X)) is None:
            return None
        other = Points(found.values.view(self.X.dtype), found.copies)
        other.dtype, other.repeats = self.dtype, found
        return other

    def reordered(self, order: Indices) -> "Points":
        """A copy whose row i is this one's row `order[i]`."""
        other, X = copy.copy(self), taken(self.rows.values, order).view(self.X.dtype)
        other.X, other.rows, other.order = X, as_rows(X), order
        other.copied_bytes += X.nbytes + order.nbytes + self.weights.nbytes
        other.weights = read_only(self.weights[order]) if self.weighted else UNWEIGHTED
        return other

    def row_numbers(self, ids: Array) -> Array:
        """What the caller calls these rows."""
        ids = ids if self.order is None else self.order[ids]
        return ids if self.repeats is None else self.repeats.firsts[ids]

    def in_callers_order(self, labels: Indices) -> Indices:
        if self.order is not None:
            labels = put_back(labels, self.order)
        if self.repeats is not None:
            labels = taken(labels.reshape(-1, 1), self.repeats.numbers).reshape(-1)
        return labels

    def present(self) -> Array:
        """A mask of the rows whose weight is above zero."""
        return self.weights > 0 if self.weighted else np.ones(self.n, bool)

    def count_present(self, ids: Indices) -> int:
        """How many of the caller's rows of positive weight these stand for."""
        if self.repeats is not None:
            return int(self.weights[ids].sum())
        return len(ids) if self.n_present == self.n else int(np.count_nonzero(self.weights[ids]))

    def as_centers(self, ids: Array) -> Doubles:
        return padded(self.X[ids])

    def require_summable(self, magnitude: float) -> None:
        """Refuse coordinates of this size if float64 cannot hold their inertia."""
        heaviest = self.weight_extent.highest
        largest_term = max(4 * magnitude * magnitude * self.d, 1.0) * max(heaviest, 1.0)
        if largest_term * (self.n + _HEADROOM) > sys.float_info.max / 4:
            raise ValueError(
                f"Squared distances overflow float64: values reach {magnitude:.3g}"
                + (f" and weights {heaviest:.3g}" if self.weighted else "")
                + ". Scale the data down."
            )
        if magnitude and magnitude * math.sqrt(min(heaviest, 1.0)) < _SMALLEST_MAGNITUDE:
            raise ValueError(
                f"Squared distances underflow float64: no value exceeds {magnitude:.3g}"
                + (f" and no weight {heaviest:.3g}" if self.weighted else "")
                + ". Scale the data up."
            )

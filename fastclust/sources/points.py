"""Checked, weighted rows in memory."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Array, Doubles, Indices, read_only
from fastclust.sources.checks import as_matrix, as_weights, require_finite
from fastclust.sources.extent import Extent, measure
from fastclust.sources.rows import as_rows, padded

UNWEIGHTED = read_only(np.empty(0))
_SMALLEST_MAGNITUDE = 1e-140  # Below it, squared differences lose digits to underflow.


class Points:
    """The rows of one job, known to be finite.

    Attributes
    ----------
    X, rows : the (n, d) matrix, and the same as kernels read it
    weights : one for each row, or empty if there are none
    dtype : the dtype of centres
    """

    def __init__(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> None:
        self.X, self.dtype = as_matrix(X)
        self.n: int = self.X.shape[0]
        self.d: int = self.X.shape[1]
        self.rows = as_rows(self.X)
        self.extent = measure(self.X)
        if not self.extent.is_finite:
            require_finite(self.X)
        self.weighted = sample_weight is not None
        self.weights, self.weight_extent = UNWEIGHTED, Extent(1.0, 1.0, 1.0)
        if sample_weight is not None:
            self.weights = read_only(as_weights(sample_weight, self.n))
            self.weight_extent = measure(self.weights)
        self.n_present = int(np.count_nonzero(self.weights)) if self.weighted else self.n

    def present(self) -> Array:
        """A mask of the rows whose weight is above zero."""
        return self.weights > 0 if self.weighted else np.ones(self.n, bool)

    def count_present(self, ids: Indices) -> int:
        return len(ids) if self.n_present == self.n else int(np.count_nonzero(self.weights[ids]))

    def as_centers(self, ids: Array) -> Doubles:
        return padded(self.X[ids])

    def require_summable(self, magnitude: float) -> None:
        """Refuse coordinates of this size if float64 cannot hold their inertia."""
        heaviest = self.weight_extent.highest
        largest_error = 4 * magnitude * magnitude * self.d
        if not max(largest_error, 16.0) * max(heaviest, 1.0) * self.n < sys.float_info.max / 4:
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

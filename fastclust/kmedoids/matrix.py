"""Stored dissimilarities from points to candidate medoids. Rounded ones serve as a filter."""

import numpy as np

from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import QUICK_ERROR, Items
from fastclust.geometry.frame import ROUNDOFF
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.extent import measure
from fastclust.sources.memory import require_memory
from fastclust.sources.rows import as_rows

_FIT_FOR_FLOAT32 = (1e-25, 1e25)


class Matrix:
    """From the weighted `points` to the `candidates`, which are rising rows of `pool`.

    Attributes
    ----------
    rows : the stored values. For a true value D, one is within `relative * D + absolute` of it.
    quantum : a power of two that divides every weight times value, or 0
    """

    def __init__(self, points: Items, weights: Doubles, pool: Items, candidates: Array) -> None:
        self.points, self.weights, self.pool, self.candidates = points, weights, pool, candidates
        self.present = np.flatnonzero(weights)
        self.lightest, self.total_weight = float(weights[self.present].min()), float(weights.sum())
        self.relative = self.absolute = self.quantum = self.finest = 0.0
        others = pool if len(candidates) == pool.n else pool.take(candidates)
        self.is_symmetric = others is points and points.is_symmetric
        if others is points and isinstance(points, Given) and points.ids is None:
            self.rows, self.finest = as_rows(points.matrix), points.quantum
            self.quantum = points.quantum * measure(weights).quantum
        else:
            self.rows = as_rows(self._narrow(others))

    def _narrow(self, others: Items) -> Array:
        """float32 halves the memory, and the time of every pass.

        Under a metric, no value is many times the largest in one column. Others are measured.
        """
        points, self.relative = self.points, QUICK_ERROR
        probe = points.valid_to(others.take(np.zeros(1, int))).max()
        if (
            not isinstance(points, Given)
            and _FIT_FOR_FLOAT32[0] < (probe or 1) < _FIT_FOR_FLOAT32[1]
        ):
            with np.errstate(over="ignore"):
                values = points.to(others, np.float32, quick=True)
            extent = measure(values) if points.may_be_invalid or others is not points else None
            if extent is None or (extent.is_finite and extent.lowest >= 0):
                self.relative, self.absolute = ROUNDOFF + QUICK_ERROR, 2.0**-149
                return values
            del values
        return points.valid_to(others, quick=True)


def whole_matrix(items: Items, weights: Doubles, k: int) -> Matrix:
    """A costly metric is measured once, and its matrix then stands in for the items."""
    n, is_at_hand = items.n, isinstance(items, Given) and items.ids is None
    cell = 0 if is_at_hand else np.dtype(items.kept_as or np.float32).itemsize
    require_memory(
        n * (n * cell + 8 * k),
        f"The {n:,} x {n:,} matrix of dissimilarities, with the table of swaps,",
        "Use method='sample', which needs neither.",
    )
    if items.kept_as and not is_at_hand:
        items = Given(items.to(items, items.kept_as), "the matrix of the metric's values")
    return Matrix(items, weights, items, np.arange(n))

"""Fixed centres, applied to new rows."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.distance import row_errors
from fastclust.geometry.metric import as_directions, as_points, error_unit, objective
from fastclust.geometry.nearest import nearest
from fastclust.geometry.pairwise import distances_to
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.sources.points import Points
from fastclust.sources.rows import padded
from fastclust.sources.sparse import center_points

# Rows up to this many are measured directly, which is quicker than preparing the centres.
_FEW_ROWS = 12
_CELLS_PER_FEW_ROW = 4000


class Codebook:
    """Rows, which may be `lazy`, and centres that are to be compared."""

    def __init__(self, points: Points, centers: ArrayLike) -> None:
        self.points = points
        self.centers = center_points(centers, "centers", lazy=True)
        if self.centers.d != self.points.d:
            raise ValueError(
                f"X has {self.points.d} features, but the centers have {self.centers.d}."
            )
        if self.points.on_sphere:
            directions = as_directions(self.centers.X, "centers")
            self.centers = center_points(directions.astype(self.centers.dtype), "centers")

    @cached_property
    def _positions(self) -> Doubles:
        return padded(self.centers.X)

    def _measure_few(self) -> Doubles | None:
        """All squared distances of a few ordinary rows. The formula is symmetric, so the
        centres can be read in place as its rows.
        """
        (k, d), n = self.centers.X.shape, self.points.n
        if n > min(_FEW_ROWS, 3 + k * d / _CELLS_PER_FEW_ROW):
            return None
        queries = self.points.as_centers(slice(None))
        squares = np.array(
            [row_errors(self.centers, queries, np.full(k, i, np.uint32)) for i in range(n)]
        )
        return squares if 1e-200 < squares.max() < 1e200 else None

    def _require_summable(self) -> None:
        magnitude = max(self.points.extent.magnitude, self.centers.extent.magnitude)
        self.points.require_summable(magnitude)

    def labels(self) -> Indices:
        if (squares := self._measure_few()) is not None:
            return np.array(squares.argmin(axis=1), np.uint32)
        return nearest(self.points, self._positions, self.centers.extent.magnitude)

    def errors(self, labels: Indices) -> Doubles:
        return row_errors(self.points, self._positions, labels) * error_unit(self.points)

    def inertia(self) -> float:
        if self.points.weighted:
            self._require_summable()
        return objective(self.points, self._positions, self.labels())

    def distances(self) -> Array:
        dtype = np.promote_types(self.points.dtype, self.centers.dtype)
        if (squares := self._measure_few()) is not None:
            distances = np.sqrt(squares).astype(dtype)
        else:
            self._require_summable()
            distances = distances_to(self.points, self.centers, dtype)
        if self.points.on_sphere:
            distances *= distances
            distances *= error_unit(self.points)
        return distances


def labels_of(centers: Array, metric: str, X: ArrayLike) -> Array:
    return Codebook(as_points(X, None, metric, lazy=True), centers).labels().view(np.int32)

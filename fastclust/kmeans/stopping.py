"""When a Lloyd run has done enough."""

from dataclasses import dataclass

import numpy as np

from fastclust.geometry.distance import inertia_of
from fastclust.kmeans.means import means_of
from fastclust.sources.points import Points

AUTO_TOLERANCE = 1e-4


@dataclass(frozen=True)
class StopRule:
    """A limit on iterations, and the squared shift that counts as standing still."""

    max_iter: int
    absolute: float
    per_inertia: float

    def is_settled(self, shift: float, inertia: float) -> bool:
        return shift <= self.absolute + self.per_inertia * inertia


def _total_scatter(points: Points) -> float:
    """The inertia about the mean of all rows."""
    return inertia_of(points, means_of(points, 0, 1)[0], np.zeros(points.n, np.uint32))


def stop_rule(points: Points, max_iter: int, tol: float | None) -> StopRule:
    """`tol` scales the columns' mean variance. None goes by the variance within clusters."""
    cells = points.d * points.total_weight
    if tol is None:
        return StopRule(max_iter, 0.0, AUTO_TOLERANCE / cells)
    return StopRule(max_iter, tol and tol * (_total_scatter(points) / cells), 0.0)

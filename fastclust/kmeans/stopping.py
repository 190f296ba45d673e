"""When a Lloyd run has done enough."""

from dataclasses import dataclass

import numpy as np

from fastclust.geometry.distance import inertia_of
from fastclust.geometry.labeling import new_labeling
from fastclust.kmeans.means import move_to_means
from fastclust.kmeans.sums import new_sums, tally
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
    together, sums = new_labeling(points.n), new_sums(points, 1)
    mean = points.as_centers(np.zeros(1, int))
    tally(points, mean, together, sums)
    move_to_means(sums, mean, np.dtype(np.float64))
    return inertia_of(points, mean, together.labels)


def stop_rule(points: Points, max_iter: int, tol: float | None) -> StopRule:
    """`tol` scales the columns' mean variance. None goes by the variance within clusters."""
    cells = points.d * points.total_weight
    if tol is None:
        return StopRule(max_iter, 0.0, AUTO_TOLERANCE / cells)
    return StopRule(max_iter, tol and tol * (_total_scatter(points) / cells), 0.0)

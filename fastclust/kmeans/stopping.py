"""When a Lloyd run has done enough."""

import math
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain

import numpy as np

from fastclust.geometry.distance import inertia_terms
from fastclust.geometry.labeling import new_labeling
from fastclust.kmeans.means import move_to_means
from fastclust.kmeans.sums import Sums, add_sums, like, new_sums, tally
from fastclust.runtime.arrays import Doubles
from fastclust.sources.outline import Outline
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


def _sums_about(no_sums: Sums, origin: Doubles, part: Points) -> Sums:
    tally(part, origin, new_labeling(part.n), sums := like(no_sums, 1))
    return sums


def _squares_about(mean: Doubles, part: Points) -> list[float]:
    return inertia_terms(part, mean, np.zeros(part.n, np.uint32))


def _total_scatter(points: Outline) -> float:
    """The inertia about the mean of all rows."""
    mean = np.zeros((1, points.width))
    sums = reduce(add_sums, points.map_parts(partial(_sums_about, new_sums(points, 0), mean)))
    move_to_means(sums, mean, mean.dtype)
    return math.fsum(chain.from_iterable(points.map_parts(partial(_squares_about, mean))))


def stop_rule(points: Outline, max_iter: int, tol: float | None) -> StopRule:
    """`tol` scales the columns' mean variance. None goes by the variance within clusters."""
    cells = points.d * points.total_weight
    if tol is None:
        return StopRule(max_iter, 0.0, AUTO_TOLERANCE / cells)
    return StopRule(max_iter, tol and tol * (_total_scatter(points) / cells), 0.0)

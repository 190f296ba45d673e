"""Centres that learn from one batch after another."""

import copy
from typing import NamedTuple, Self, cast

import numpy as np

from fastclust.geometry.distance import row_errors
from fastclust.geometry.metric import error_unit, resolution
from fastclust.geometry.nearest import Labeler
from fastclust.kmeans.means import project
from fastclust.kmeans.minibatch.merges import cheapest_merge
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import load, store, to_float32, to_float64
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, add_row

_ROWS_BETWEEN_REVIEWS = 10  # for each centre
_FAR = 20  # times the mean error; a nearer row cannot repay a merge, so none is looked for


class Totals(NamedTuple):
    sums: Doubles  # (k, width), of weight times row, added in order
    masses: Doubles  # (k,)
    stale: Array  # (k,), whether the centre lags behind


class Step(NamedTuple):
    size: int
    inertia: float  # of the batch, before the centres learnt from it
    shift: float
    reassigned: int


@kernel
def _absorb(rows: Rows, weights: Doubles, labels: Indices, totals: Totals) -> None:
    for i in range(labels.shape[0]):
        weight, j = weights[i] if weights.shape[0] else 1.0, labels[i]
        add_row(rows, i, weight, totals.sums, j)
        totals.masses[j] += weight
        totals.stale[j] |= weight > 0


@kernel
def _renew(
    totals: Totals,
    single: bool,
    on_sphere: bool,
    centers: Doubles,
    mean: Doubles,
    start: int,
    stop: int,
) -> None:
    for j in range(start, stop):
        if totals.stale[j]:
            for column in range(0, centers.shape[1], COLUMNS):
                x = load(totals.sums, (j, column), COLUMNS) / totals.masses[j]
                if on_sphere:
                    store(mean, column, x)
                else:
                    store(centers, (j, column), to_float64(to_float32(x)) if single else x)
            if on_sphere:
                project(mean, centers[j], single, centers[j])
            totals.stale[j] = False


def assignment(points: Points, labeler: Labeler) -> tuple[Indices, Doubles]:
    """Labels and squared distances, from a labeler that `Stream.labeler` made for these rows."""
    labels = cast(Indices, labeler.labels(points))
    return labels, row_errors(points, labeler.centers.exact, labels)


class Stream:
    """`whole_weight` is that of the rows that batches are drawn from; None if they just arrive."""

    def __init__(
        self, centers: Doubles, dtype: np.dtype, whole_weight: float | None, *, reassigns: bool
    ) -> None:
        self.centers, self.dtype, self._reassigns = centers, dtype, reassigns
        self.whole_weight = whole_weight
        k = len(centers)
        self.totals = Totals(np.zeros(centers.shape), np.zeros(k), np.zeros(k, bool))
        self.rows_seen = 0

    def continued(self) -> Self:
        """A copy for further batches that just arrive. This one stays whole if they fail."""
        other = copy.copy(self)
        other.centers, other.whole_weight = self.centers.copy(), None
        other.totals = Totals(*(figures.copy() for figures in self.totals))
        return other

    def public_centers(self, d: int) -> Array:
        return self.centers[:, :d].astype(self.dtype)

    def forget(self, j: int) -> None:
        """Make centre `j` one that has been given no rows."""
        for figures in self.totals:
            figures[j] = 0

    def labeler(self, points: Points) -> Labeler:
        """One that can label any of these rows, wherever the centres go among them."""
        magnitude = max(points.extent.magnitude, self.centers.max(), -self.centers.min())
        points.require_summable(magnitude)
        return Labeler(points, self.centers.copy(), magnitude)

    def learn(self, batch: Points, labeler: Labeler) -> Step:
        labels, errors = assignment(batch, labeler)
        inertia = float((errors * batch.weights if batch.weighted else errors).sum())
        period, reassigned = _ROWS_BETWEEN_REVIEWS * len(self.centers), 0
        if (self.rows_seen + batch.n) // period > self.rows_seen // period:
            reassigned = self.reassign(batch, errors)
        if reassigned:
            labeler.move(self.renew(batch))
            labels = cast(Indices, labeler.labels(batch))
        self.absorb(batch, labels)
        return Step(
            batch.n, inertia * error_unit(batch), labeler.move(self.renew(batch)), reassigned
        )

    def absorb(self, batch: Points, labels: Indices) -> None:
        _absorb(batch.rows, batch.weights, labels, self.totals)
        self.rows_seen += batch.n

    def renew(self, points: Points) -> Doubles:
        """Move the stale centres to their means. Return all centres."""
        (k, width), single = self.centers.shape, self.dtype.itemsize == 4
        spread(
            lambda start, stop, _: _renew(
                self.totals, single, points.on_sphere, self.centers, np.empty(width), start, stop
            ),
            k,
            2 * self.centers.size,
        )
        return self.centers

    def reassign(self, points: Points, errors: Doubles) -> int:
        """Move centres to far rows, while one row's gain exceeds the cost of freeing a centre.

        Returns how many moved. The cost is that of merging two clusters, scaled from the rows
        seen to all rows. A centre without rows is free only where there are no unseen rows that
        it might hold.
        """
        if not (self._reassigns and self.rows_seen):
            return 0
        sums, masses, stale = self.totals
        weights = points.weights if points.weighted else np.ones(1)
        scale = masses.sum() / self.whole_weight if self.whole_weight else 1.0
        idle = [] if self.whole_weight else np.flatnonzero(masses == 0).tolist()
        gains, count = errors * weights, 0
        far = _FAR * gains.sum() / points.n
        while errors[row := gains.argmax()] > resolution(points) and gains[row] > 0:
            if idle:
                freed = idle.pop(0)
            elif (
                gains[row] > far
                and (merge := cheapest_merge(self.centers, masses)).cost < scale * gains[row]
            ):
                freed, heir = merge.later, merge.earlier
                sums[heir] += sums[freed]
                masses[heir] += masses[freed]
                stale[heir] = True
                self.forget(freed)
            else:
                break
            self.centers[freed] = points.as_centers(np.array([row])).astype(self.dtype)
            to_freed = row_errors(points, self.centers[freed, None], np.zeros(points.n, np.uint32))
            errors, count = np.minimum(errors, to_freed), count + 1
            errors[row] = 0
            gains = errors * weights
        return count

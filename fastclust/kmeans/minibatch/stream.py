"""Centres that learn from one batch after another."""

import copy
from typing import NamedTuple, Self, cast

import numpy as np

from fastclust.geometry.metric import error_unit
from fastclust.geometry.nearest import Labeler
from fastclust.kmeans.means import as_stored, project
from fastclust.kmeans.merges import MergeFloor
from fastclust.kmeans.minibatch.reassignment import reassign_centers
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import load, store
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, add_row

_ROWS_BETWEEN_REVIEWS = 10  # for each centre
_DOMINANT = 0.1  # of a batch's inertia; such a row is reviewed at once, before it drags a centre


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
                    store(centers, (j, column), as_stored(x, single))
            if on_sphere:
                project(mean, centers[j], single, centers[j])
            totals.stale[j] = False


class Stream:
    """`whole_weight` is that of the rows that batches are drawn from; None if they just arrive."""

    def __init__(
        self, centers: Doubles, dtype: np.dtype, whole_weight: float | None, *, reassigns: bool
    ) -> None:
        self.centers, self.dtype, self.reassigns = centers, dtype, reassigns
        self.whole_weight = whole_weight
        k = len(centers)
        self.totals = Totals(np.zeros(centers.shape), np.zeros(k), np.zeros(k, bool))
        self.rows_seen, self._floor = 0, MergeFloor()

    def continued(self, centers: Doubles) -> Self:
        """A copy for batches that just arrive, so that this one stays whole if they fail.

        It takes over `centers`. Any that differ from this one's become their clusters' means.
        """
        other = copy.copy(self)
        other.centers, other.whole_weight, other._floor = centers, None, MergeFloor()
        other.totals = Totals(*(figures.copy() for figures in self.totals))
        edited = (centers != self.centers).any(axis=1)
        other.totals.sums[edited] = centers[edited] * other.totals.masses[edited, None]
        return other

    def public_centers(self, d: int) -> Array:
        return self.centers[:, :d].astype(self.dtype)

    def forget(self, j: int) -> None:
        """Make centre `j` one that has been given no rows."""
        for figures in self.totals:
            figures[j] = 0

    def discount_past(self) -> None:
        """Let all that each centre has learnt count as one row."""
        self.totals.sums[:], self.totals.masses[:] = self.centers, 1

    def labeler(self, points: Points) -> Labeler:
        """One that can label any of these rows, wherever the centres go among them."""
        magnitude = max(points.extent.magnitude, self.centers.max(), -self.centers.min())
        points.require_summable(magnitude)
        if magnitude > float(np.finfo(self.dtype).max):
            raise ValueError(
                f"X has values too large for the centres, which the first fit made {self.dtype}. "
                "Fit anew on float64 data."
            )
        return Labeler(points, self.centers.copy(), magnitude)

    def learn(self, batch: Points, labeler: Labeler) -> Step:
        labels, errors = labeler.assignment(batch)
        gains = errors * batch.weights if batch.weighted else errors
        k, reassigned = len(self.centers), 0
        inertia, period = float(gains.sum()), _ROWS_BETWEEN_REVIEWS * k
        is_due = self.rows_seen > 0 and self.rows_seen % period + batch.n >= period
        if self.reassigns and (is_due or gains[gains.argmax()] > _DOMINANT * inertia):
            held = self.totals.masses + batch.weight_by(labels, k)
            frees_idle = is_due and self.whole_weight is None  # Else unseen rows may be theirs.
            reassigned = self.reassign(batch, labels, errors, held, frees_idle=frees_idle)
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

    def reassign(
        self, points: Points, labels: Indices, errors: Doubles, held: Doubles, *, frees_idle: bool
    ) -> int:
        """Move centres to far rows where that lowers the inertia. Return how many moved.

        `held` is each cluster's weight, by which merges are costed.
        """
        sums, masses, stale = self.totals
        seen = held.sum() / self.whole_weight if self.whole_weight else 1.0
        heirs = reassign_centers(
            self.centers, held, seen, points, labels, errors, frees_idle, self._floor
        )
        for freed, heir in heirs.items():
            if heir is not None:
                sums[heir] += sums[freed]
                masses[heir] += masses[freed]
                stale[heir] = masses[heir] > 0
            self.forget(freed)
        return len(heirs)

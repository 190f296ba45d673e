"""The data interface of EM's driver: given parameters, each component's sufficient statistics."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fastclust.mixture.densities import Model, model_of
from fastclust.mixture.holders import Division, Here, OnWorkers, labels_in, together
from fastclust.mixture.parameters import Mixture
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.dask_rows import Shards
from fastclust.sources.points import Points

# Responsibilities below this share of a component's weight sum to less than this of its mass.
_NEGLIGIBLE = 2.0**-48
_MOST_CANCELLATION = 1e4  # Beyond it, a pass is repeated in a form that keeps the digits.
_MOST_SHRINKING = 100
_OVERLAPPING = 100  # squared standard deviations between means, in any one column
_MOST_PASSES = 3


class Statistics(NamedTuple):
    masses: Doubles  # (k,)
    origins: Doubles  # (k or 1, d)
    shifts: Doubles  # from the origins to the means
    variances: Doubles  # (k, d)
    covariances: Doubles | None  # (k, d, d) for "full", (d, d) for "tied"
    log_likelihood: float  # for each unit of weight

    @property
    def means(self) -> Doubles:
        return self.origins + self.shifts


def _members(division: Division, part: Points) -> tuple[Array, Doubles]:
    """The labels that its rows have, and a row of each."""
    [present] = part.present().nonzero()
    labels = labels_in(division, part)[present]
    members = np.full(int(labels.max(initial=0)) + 1, -1)
    members[labels] = present
    [found] = (members >= 0).nonzero()
    return found, part.at(members[found])


class Observations:
    """`X` is the Dask collection that any shards came from."""

    def __init__(self, points: Points | Shards, k: int, X: Any = None) -> None:
        self.points, self.k, self.total_weight = points, k, points.total_weight
        self.holder = Here(points, k) if isinstance(points, Points) else OnWorkers(X, points, k)
        self._pools_by_difference = True

    def expect(self, mixture: Mixture, floor: Doubles) -> Statistics:
        """Variances need no digits far below `floor`, which will be added to them."""
        model, origins = model_of(mixture), self._origins(mixture)
        return self._statistics(mixture.kind, model, origins, mixture.weights, floor)

    def _origins(self, mixture: Mixture) -> Doubles:
        """One for all components if they overlap so much that most rows matter to most."""
        kind, means, covariances = mixture.kind, mixture.means, mixture.covariances
        if self._with_products(kind) or self.k < 3:
            return means
        variances = covariances.diagonal() if kind == "tied" else covariances.reshape(self.k, -1)
        origin = means[mixture.weights.argmax()][None]
        return origin if ((means - origin) ** 2 / variances).max() < _OVERLAPPING else means

    def _with_products(self, kind: str) -> bool:
        return kind == "full" or (kind == "tied" and not self._pools_by_difference)

    def summarize(self, kind: str, division: Division) -> Statistics:
        """Each row wholly in its own component. An empty one lies on some row."""
        labels, rows = map(
            np.concatenate, zip(*self.points.map_parts(partial(_members, division)), strict=True)
        )
        origins = rows[:1].repeat(self.k, axis=0)
        origins[labels] = rows
        return self._statistics(kind, division, origins, np.zeros(self.k), np.zeros(1))

    @cached_property
    def whole(self) -> Statistics:
        """Of all rows as one component, with its full covariance."""
        return Observations(self.points, 1).summarize("full", together)

    def _statistics(
        self,
        kind: str,
        source: Model | Division,
        origins: Doubles,
        weights: Doubles,
        floor: Doubles,
    ) -> Statistics:
        for _ in range(_MOST_PASSES):
            found = self._measure(source, origins, weights * _NEGLIGIBLE, self._with_products(kind))
            has_jumped = (found.shifts**2 > _MOST_CANCELLATION * (found.variances + floor)).any()
            has_shrunk = (found.masses * _MOST_SHRINKING < weights * self.total_weight).any()
            if not (has_jumped or has_shrunk):
                break
            origins, weights = found.means, 0 * weights
        if kind != "tied":
            return found
        if (pooled := self._pooled(found, floor)) is None:
            self._pools_by_difference = False
            return self._statistics(kind, source, found.means, weights, floor)
        return found._replace(covariances=pooled)

    def _measure(
        self, source: Model | Division, origins: Doubles, negligible: Doubles, with_products: bool
    ) -> Statistics:
        d, moments = self.points.d, self.holder.moments(source, origins, negligible, with_products)
        masses = moments.masses[: self.k]
        divisors = np.where(masses > 0, masses, 1)[:, None]
        shifts, covariances = moments.firsts[: self.k, :d] / divisors, None
        variances = np.maximum(moments.squares[: self.k, :d] / divisors - shifts**2, 0)
        if with_products:
            lower = (
                moments.products[:, :d, :d] / divisors[:, None]
                - shifts[:, None] * shifts[:, :, None]
            )
            covariances = np.where(np.tri(d, dtype=bool), lower, lower.swapaxes(1, 2))
        score = moments.score.item() / self.total_weight
        return Statistics(masses, origins, shifts, variances, covariances, score)

    def _pooled(self, found: Statistics, floor: Doubles) -> Doubles | None:
        """The covariance within components: that of all rows less that between the means, which
        spares every pass its products. None if that would cancel.
        """
        shares = found.masses / self.total_weight
        if found.covariances is not None:
            return np.asarray(np.einsum("j,jab->ab", shares, found.covariances))
        whole, within = self.whole, (shares[:, None] * found.variances).sum(axis=0)
        if (
            whole.covariances is None
            or (whole.variances > _MOST_CANCELLATION * (within + floor)).any()
        ):
            return None
        offsets = (found.origins - whole.origins) + (found.shifts - whole.shifts)
        offsets *= np.sqrt(shares)[:, None]
        return np.asarray(whole.covariances[0] - np.einsum("ja,jb->ab", offsets, offsets))

"""The data interface of EM's driver: given parameters, each component's sufficient statistics."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fastclust.mixture.block import FEW_COLUMNS
from fastclust.mixture.densities import Model, model_of
from fastclust.mixture.holders import Here, Membership, OnWorkers, labels_in, together
from fastclust.mixture.moments import Moments, Terms
from fastclust.mixture.parameters import Mixture
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import kernel
from fastclust.runtime.simd import maximum
from fastclust.sources.dask_rows import Shards
from fastclust.sources.points import Points
from fastclust.sources.rows import padded

# Responsibilities below this share of a component's weight sum to less than this of its mass.
_NEGLIGIBLE = 2.0**-48
_MOST_CANCELLATION = 1e4  # Beyond it, a pass is repeated in a form that keeps the digits.
_MOST_SHRINKING = 100
_OVERLAPPING = 300  # squared standard deviations between means
_MOST_PASSES = 3


class Statistics(NamedTuple):
    masses: Doubles  # (k,)
    origins: Doubles  # (k, d)
    shifts: Doubles  # from the origins to the means
    variances: Doubles  # (k, d)
    covariances: Doubles | None  # (k, d, d) for "full", (d, d) for "tied"
    log_likelihood: float  # for each unit of weight

    @property
    def means(self) -> Doubles:
        return self.origins + self.shifts


@kernel
def _center(
    moments: Moments,
    floor: Doubles,
    least_masses: Doubles,
    shifts: Doubles,
    variances: Doubles,
    covariances: Doubles,
) -> tuple[bool, bool]:
    """Fill the last three. Say if a mean has jumped, and a mass shrunk, enough to lose digits."""
    (k, d), has_jumped, has_shrunk = shifts.shape, False, False
    for j in range(k):
        divisor = moments.masses[j] if moments.masses[j] > 0 else 1.0
        has_shrunk |= moments.masses[j] < least_masses[j]
        for a in range(d):
            shift = shifts[j, a] = moments.firsts[j, a] / divisor
            variances[j, a] = maximum(moments.squares[j, a] / divisor - shift * shift, 0.0)
            has_jumped |= shift * shift > _MOST_CANCELLATION * (variances[j, a] + floor[a])
            for b in range(a + 1 if covariances.shape[0] else 0):
                covariance = moments.products[j, a, b] / divisor - shift * shifts[j, b]
                covariances[j, a, b] = covariances[j, b, a] = covariance
    return has_jumped, has_shrunk


def _jump_matters(kind: str, found: Statistics, floor: Doubles) -> bool:
    """Variances that are pooled need only the digits of their sum."""
    excess = found.shifts**2 - _MOST_CANCELLATION * (found.variances + floor)
    if kind == "tied":
        return bool(((found.masses[:, None] * excess).sum(axis=0) > 0).any())
    return kind != "spherical" or bool((excess.sum(axis=1) > 0).any())


def _members(membership: Membership, part: Points) -> tuple[Array, Doubles]:
    """The labels that its rows have, and a row of each."""
    [present] = part.present().nonzero()
    labels = labels_in(membership, part)[present]
    members = np.full(int(labels.max(initial=0)) + 1, -1)
    members[labels] = present
    [found] = (members >= 0).nonzero()
    return found, part.at(members[found])


class Observations:
    """`X` is the Dask collection that any shards came from."""

    def __init__(self, points: Points | Shards, k: int, X: Any = None) -> None:
        self.points, self.k, self.total_weight = points, k, points.total_weight
        self.holder = Here(points, k) if isinstance(points, Points) else OnWorkers(X, points, k)
        self._pools_by_difference, self._nobody = True, np.zeros(k, bool)

    def expect(self, mixture: Mixture, floor: Doubles) -> Statistics:
        """Variances need no digits far below `floor`, which will be added to them."""
        means, is_central = mixture.means, self._central(mixture)
        if np.count_nonzero(is_central):
            means = np.where(is_central[:, None], mixture.heaviest_mean, means)
        return self._statistics(
            mixture.kind, model_of(mixture), means, mixture.weights, floor, is_central
        )

    def _central(self, mixture: Mixture) -> Array:
        """A mask of the components that overlap the heaviest, if most do: they share its rows."""
        kind, means, covariances = mixture.kind, mixture.means, mixture.covariances
        if self._with_products(kind) or self.k < 3 or self.points.d <= FEW_COLUMNS:
            return self._nobody
        variances = covariances.diagonal() if kind == "tied" else covariances.reshape(self.k, -1)
        squares = np.add.reduce((means - mixture.heaviest_mean) ** 2 / variances, 1)
        is_central: Array = squares < _OVERLAPPING
        return is_central if 2 * np.count_nonzero(is_central) > self.k else self._nobody

    def _with_products(self, kind: str) -> bool:
        return kind == "full" or (kind == "tied" and not self._pools_by_difference)

    def summarize(self, kind: str, membership: Membership) -> Statistics:
        """Each row wholly in its own component. An empty one lies on some row."""
        labels, rows = map(
            np.concatenate, zip(*self.points.map_parts(partial(_members, membership)), strict=True)
        )
        origins = rows[:1].repeat(self.k, axis=0)
        origins[labels] = rows
        return self._statistics(
            kind, membership, origins, np.zeros(self.k), np.zeros(self.points.d), self._nobody
        )

    @cached_property
    def whole(self) -> Statistics:
        """Of all rows as one component, with its full covariance."""
        return Observations(self.points, 1).summarize("full", together)

    def _statistics(
        self,
        kind: str,
        source: Model | Membership,
        origins: Doubles,
        weights: Doubles,
        floor: Doubles,
        is_central: Array,
    ) -> Statistics:
        for _ in range(_MOST_PASSES):
            terms = Terms(padded(origins), is_central, weights * _NEGLIGIBLE)
            found, is_rough = self._measure(kind, source, terms, weights, floor)
            if not is_rough:
                break
            origins, weights, is_central = found.means, 0 * weights, self._nobody
        if kind != "tied":
            return found
        if (pooled := self._pooled(found, floor)) is None:
            self._pools_by_difference = False
            return self._statistics(kind, source, found.means, weights, floor, self._nobody)
        return found._replace(covariances=pooled)

    def _measure(
        self, kind: str, source: Model | Membership, terms: Terms, weights: Doubles, floor: Doubles
    ) -> tuple[Statistics, bool]:
        """Also say if the pass should be repeated about the new means."""
        k, d, with_products = self.k, self.points.d, self._with_products(kind)
        moments = self.holder.moments(source, terms, with_products)
        shifts, variances, covariances = (
            np.empty((k, d)),
            np.empty((k, d)),
            np.empty((k * with_products, d, d)),
        )
        least_masses = weights * (self.total_weight / _MOST_SHRINKING)
        has_jumped, has_shrunk = _center(
            moments, floor, least_masses, shifts, variances, covariances
        )
        score = moments.score.item() / self.total_weight
        origins, matrices = terms.origins[:, :d], covariances if with_products else None
        found = Statistics(moments.masses[:k], origins, shifts, variances, matrices, score)
        if has_jumped and isinstance(source, Model):  # The automatic floor needs each variance.
            has_jumped = _jump_matters(kind, found, floor)
        return found, has_jumped or has_shrunk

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

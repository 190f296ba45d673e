"""Fitting and scoring one k after another."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastclust.analysis.refits import Refits
from fastclust.estimators.inspection import count_name, is_mixture
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.names import as_metric
from fastclust.geometry.metric import as_points
from fastclust.geometry.space import Space
from fastclust.kmeans.codebook import Codebook
from fastclust.kmedoids.problem import Problem
from fastclust.metrics.dispersion import calinski_harabasz, row_count
from fastclust.metrics.groups import Groups
from fastclust.metrics.silhouettes import affordable_size, silhouette_of
from fastclust.sources.points import Points
from fastclust.sources.sampling import draw_distinct
from fastclust.sources.settings import as_count

_FEWEST_DRAWN = 500  # rows, under uneven weights
_WIDEST_BOX = 4000  # columns
_OUTLYING = 0.02  # of the rows; so few may well deserve components of their own
# Under these, a cluster's mean and a box around the rows make sense.
_NORMS = (
    "euclidean",
    "l2",
    "sqeuclidean",
    "manhattan",
    "cityblock",
    "l1",
    "chebyshev",
    "minkowski",
)


class Verdict(NamedTuple):
    model: Any
    objective: float
    silhouette: float
    standard_error: float
    calinski_harabasz: float
    bic: float
    is_complete: bool  # whether every cluster has rows
    is_overfitted: bool


def _is_overfitted(mixture: Any, groups: Groups) -> bool:
    """A component with too few rows for its covariance has a likelihood without bound."""
    needed = {"full": mixture.n_features_in_ + 1, "tied": 0}.get(mixture.covariance_type, 2)
    return bool(groups.sizes[groups.sizes <= needed].sum() > _OUTLYING * groups.n)


class Judge:
    """`points` are the rows as numbers, or None if their metric has no means."""

    def __init__(self, refits: Refits, sample_size: int | str | None) -> None:
        self.refits, shared = refits, refits.shared
        self.metric = getattr(refits.template, "metric", "euclidean")
        self.points: Points | None = None
        if isinstance(shared, Space):
            self.points = shared.points
        elif shared is None or self.metric in _NORMS:
            measured_as = self.metric if shared is None else "euclidean"
            self.points = as_points(refits.X, refits.sample_weight, measured_as)
        if isinstance(shared, Problem):
            self._items, weights = shared.items, shared.weights
        else:
            assert self.points
            self._items = as_metric(self.metric, None, {})(self.points.X, "X")
            weights = np.full(self.points.n, self.points.weights_of(slice(None)))
        self.n = int(np.count_nonzero(weights))
        if isinstance(sample_size, str) and sample_size == "auto":
            sample_size = affordable_size(self.n)
        self._sample_size = None if sample_size is None else as_count(sample_size, "sample_size")
        self.rows = np.flatnonzero(weights)  # those that silhouettes stand on
        if np.ptp(weights[self.rows]):  # A row drawn twice would be its own nearest neighbour.
            shares = weights / weights.sum()
            size = min(max(round(1 / np.square(shares).sum()), _FEWEST_DRAWN), self.n)
            self.rows = np.sort(draw_distinct(shares, size, np.random.default_rng(refits.seed)))
        self._is_whole = np.array_equal(self.rows, np.arange(len(weights)))
        self._scored: Items | None = None

    def _scored_items(self) -> Items:
        """After a first fit, a costly metric's values are at hand in the stored matrix."""
        if self._scored is None:
            stored = getattr(self.refits.shared, "stored", None)
            items = stored.points if stored else self._items
            self._scored = items if self._is_whole else items.take(self.rows)
        return self._scored

    def _fit(self, k: int, **changes: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.refits.fit(**{count_name(self.refits.template): k}, **changes)

    def _no_worse_than(self, smaller: Any, k: int) -> Any:
        """k-means from the centres of a smaller k and its farthest rows, which can only improve."""
        assert self.points
        errors = Codebook(self.points, smaller.cluster_centers_).errors(smaller.labels_.view("u4"))
        farthest = (errors * self.points.present()).argsort(kind="stable")[smaller.n_clusters - k :]
        added = self.points.as_centers(farthest)[:, : self.points.d]
        return self._fit(k, init=np.vstack([smaller.cluster_centers_, added]), on_empty="farthest")

    def verdict(self, k: int, smaller: Verdict | None = None) -> Verdict:
        refits, model = self.refits, self._fit(k)
        if smaller and isinstance(refits.shared, Space) and model.inertia_ > smaller.objective:
            model = self._no_worse_than(smaller.model, k)
        labels, objective = refits.labels(model), refits.objective(model)
        groups = Groups(labels)
        scored = groups if self._is_whole else Groups(labels[self.rows])
        silhouette = error = ratio = bic = math.nan
        if scored.can_be_scored:
            found = silhouette_of(self._scored_items(), scored, self._sample_size, refits.seed)
            silhouette, error = found.score, found.standard_error
        if self.points and groups.can_be_scored:
            ratio = calinski_harabasz(self.points, groups)
        is_overfitted = is_mixture(model) and _is_overfitted(model, scored)
        if is_mixture(model):
            assert self.points
            n = row_count(self.points)
            bic = 2 * objective * n / self.points.total_weight + model._n_parameters() * math.log(n)
        is_complete = bool(model.weights_.all()) if is_mixture(model) else groups.k == k
        return Verdict(model, objective, silhouette, error, ratio, bic, is_complete, is_overfitted)

    @property
    def has_box(self) -> bool:
        return self.metric in _NORMS and self.points is not None and self.points.d <= _WIDEST_BOX

"""What every estimator with mean centres does once it is fitted."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)

from fastclust.estimators.columns import check_columns
from fastclust.geometry.metric import as_points
from fastclust.kmeans.codebook import Codebook
from fastclust.runtime.arrays import Array


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    cluster_centers_: Array
    labels_: Array
    metric: str = "euclidean"

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit, and return `labels_`."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit, and return each row's distance to each centre."""
        self.fit(X, sample_weight=sample_weight)
        return self.transform(X)

    def predict(self, X: ArrayLike) -> Array:
        """The nearest centre of each row, as an array of shape (n,)."""
        return self._codebook(X).labels().view(np.int32)

    def transform(self, X: ArrayLike) -> Array:
        """Each row's distance to each centre, as an array of shape (n, k)."""
        return self._codebook(X).distances()

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The inertia of `X` under these centres, negated so that higher is better."""
        return -self._codebook(X, sample_weight).inertia()

    def _codebook(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Codebook:
        check_columns(self, X)
        return Codebook(as_points(X, sample_weight, self.metric, lazy=True), self.cluster_centers_)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags

"""What every estimator with mean centres does once it is fitted."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.estimators.clusterer import DistanceTransformer
from fastclust.estimators.columns import check_columns
from fastclust.geometry.metric import as_points
from fastclust.kmeans.codebook import Codebook
from fastclust.runtime.arrays import Array


class CenterModel(DistanceTransformer):
    cluster_centers_: Array
    metric: str = "euclidean"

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
        tags.input_tags.sparse = True
        return tags

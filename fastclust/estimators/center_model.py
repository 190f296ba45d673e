"""What every estimator with mean centres does once it is fitted."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from fastclust.estimators.clusterer import DistanceTransformer
from fastclust.estimators.columns import check_columns
from fastclust.estimators.lazy import float_dtype, lazily, summed
from fastclust.geometry.metric import as_points
from fastclust.kmeans.codebook import Codebook
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import is_dask


class CenterModel(DistanceTransformer):
    cluster_centers_: Array
    metric: str = "euclidean"

    def predict(self, X: ArrayLike) -> Array:
        """The nearest centre of each row, as an array of shape (n,)."""
        if is_dask(X):
            return lazily(self, "predict", X, np.int32)
        return self._codebook(X).labels().view(np.int32)

    def transform(self, X: ArrayLike) -> Array:
        """Each row's distance to each centre, as an array of shape (n, k)."""
        if is_dask(X):
            check_is_fitted(self)
            dtype = np.promote_types(float_dtype(X), self.cluster_centers_.dtype)
            return lazily(self, "transform", X, dtype, self._n_features_out)
        return self._codebook(X).distances()

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The inertia of `X` under these centres, negated so that higher is better."""
        if is_dask(X):
            return float(summed(self, "score", X, sample_weight))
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

"""What the estimators share."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)

from fastclust.runtime.arrays import Array
from fastclust.sources.checks import is_dask


class LabelsMixin:
    labels_: Array
    fit: Callable[..., Any]

    def fit_predict(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit, and return `labels_`."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_

    def __getstate__(self) -> Any:
        """Lazy labels would carry the training rows along."""
        state: Any = super().__getstate__()
        return {name: value for name, value in state.items() if not is_dask(value)}


class DistanceTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, LabelsMixin, ClusterMixin, BaseEstimator
):
    """A clusterer whose `transform` gives the distances to its centres."""

    def fit_transform(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Fit, and return each row's distance to each centre."""
        self.fit(X, sample_weight=sample_weight)
        return self.transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

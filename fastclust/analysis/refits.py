"""Many fits of one estimator to the same rows."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from fastclust.estimators.columns import column_names
from fastclust.estimators.inspection import final_step, is_pipeline, objective_of
from fastclust.estimators.kmeans import KMeans
from fastclust.estimators.kmedoids import KMedoids
from fastclust.estimators.minibatch import MiniBatchKMeans
from fastclust.estimators.mixture import GaussianMixture
from fastclust.sources.checks import refuse_dask
from fastclust.sources.settings import RandomState, as_seed

SEEDED = (KMeans, MiniBatchKMeans, KMedoids, GaussianMixture)


class Refits:
    """A pipeline's transforms are fitted once, and `X` is what comes out of them.

    k-means fits share the checked and packed rows, and k-medoids fits the matrix: `shared`.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        sample_weight: ArrayLike | None,
        random_state: RandomState = None,
    ) -> None:
        if not isinstance(final_step(estimator), SEEDED):
            raise TypeError(
                f"estimator must be one of fastclust's {', '.join(c.__name__ for c in SEEDED)}, "
                f"or a Pipeline that ends in one, not {estimator!r}."
            )
        refuse_dask(X, "X")
        self._whole = clone(estimator)
        self.template = final_step(self._whole)
        if is_pipeline(estimator) and len(estimator) > 1:
            transforms = self._whole[:-1]
            X, self._whole.steps[:-1] = transforms.fit_transform(X), transforms.steps
        self.X, self.sample_weight, self._names = X, sample_weight, column_names(X)
        self.seed = as_seed(self.template.random_state if random_state is None else random_state)
        self.template.random_state = self.seed
        shares = isinstance(self.template, KMeans | KMedoids)
        self.shared = self.template._prepare(X, sample_weight) if shares else None

    def fit(self, **changes: Any) -> Any:
        """A new clusterer, with these settings changed."""
        model = copy.copy(self.template)
        vars(model).update(changes)
        if self.shared is None:
            return model.fit(self.X, sample_weight=self.sample_weight)
        return model._fit(self.shared, self._names)

    def labels(self, model: Any) -> np.ndarray:
        return np.asarray(model.labels_ if hasattr(model, "labels_") else model.predict(self.X))

    def objective(self, model: Any) -> float:
        return objective_of(model, self.X, self.sample_weight)

    def as_given(self, model: Any) -> Any:
        """The clusterer behind the fitted transforms, if there are any."""
        if not is_pipeline(self._whole):
            return model
        pipeline = copy.copy(self._whole)
        pipeline.steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], model)]
        return pipeline

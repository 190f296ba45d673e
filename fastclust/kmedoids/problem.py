"""What fits on the same items share, whatever their k and seed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.names import MetricName, as_metric
from fastclust.kmedoids.matrix import Matrix, whole_matrix
from fastclust.runtime.arrays import Doubles
from fastclust.sources.checks import as_weights

_WEIGHT_RANGE = (1e-50, 1e50)


def medoid_weights(sample_weight: ArrayLike | None, n: int) -> Doubles:
    if sample_weight is None:
        return np.ones(n)
    weights = as_weights(sample_weight, n).copy()
    if weights[weights > 0].min() < _WEIGHT_RANGE[0] or weights.max() > _WEIGHT_RANGE[1]:
        raise ValueError("Each sample_weight must be 0, or from {} to {}.".format(*_WEIGHT_RANGE))
    return weights


class Problem:
    def __init__(
        self,
        X: Any,
        sample_weight: ArrayLike | None,
        metric: MetricName,
        params: Mapping[str, Any] | None,
    ) -> None:
        self.X, self.metric = X, as_metric(metric, params, {"X": X}, sample_weight)
        self.items = self.metric(X, "X")
        self.weights = medoid_weights(sample_weight, self.items.n)
        self.stored: Matrix | None = None

    def matrix(self, k: int) -> Matrix:
        self.stored = self.stored or whole_matrix(self.items, self.weights, k)
        return self.stored

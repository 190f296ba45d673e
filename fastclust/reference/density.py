"""DBSCAN (Ester, Kriegel, Sander and Xu 1996)."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from fastclust.reference.dissimilarity import dissimilarities


class Clusters(NamedTuple):
    labels: list[int]  # -1 for noise
    core_indices: list[int]


def dbscan(
    X: Sequence[Any],
    eps: float,
    min_samples: int,
    *,
    metric: str | Callable[..., float] = "euclidean",
    sample_weight: Sequence[float] | None = None,
    **params: Any,
) -> Clusters:
    """Grow a cluster from each core row that has none yet. A row keeps the first that reaches it.

    >>> dbscan([[1], [2], [3], [9]], 1, 3)
    Clusters(labels=[0, 0, 0, -1], core_indices=[1])
    """
    if metric == "euclidean" or (metric == "minkowski" and params in ({}, {"p": 2})):
        metric, eps, params = "sqeuclidean", eps * eps, {}
    weights = [Fraction(weight) for weight in sample_weight or [1] * len(X)]
    around = [
        [j for j, value in enumerate(row) if value <= eps or j == i]
        for i, row in enumerate(dissimilarities(X, metric, **params))
    ]
    cores = [
        i
        for i, near in enumerate(around)
        if weights[i] and sum(weights[j] for j in near) >= min_samples
    ]
    labels = [-1] * len(X)
    for seed in cores:
        label, frontier = max(labels) + 1, [seed]
        while frontier:
            if labels[i := frontier.pop()] < 0:
                labels[i] = label
                frontier += around[i] if i in cores else []
    return Clusters(labels, cores)

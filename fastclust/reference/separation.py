"""The silhouette (Rousseeuw 1987)."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from fastclust.reference.dissimilarity import dissimilarities


def silhouette(
    X: Sequence[Any],
    labels: Sequence[Hashable],
    metric: str | Callable[..., float] = "euclidean",
    **params: Any,
) -> list[float]:
    """Each row's (b - a) / max(a, b), or 0 if it is alone in its cluster or both are 0.

    a is its mean dissimilarity to the rest of its cluster, and b to the nearest other cluster.

    >>> silhouette([[1], [2], [3], [8], [9], [10]], [0, 0, 0, 1, 1, 1])[2]
    0.75
    """
    values = []
    for row, own in zip(dissimilarities(X, metric, **params), labels, strict=True):
        by_cluster: dict[Hashable, list[float]] = {}
        for distance, label in zip(row, labels, strict=True):
            by_cluster.setdefault(label, []).append(distance)
        fellows = by_cluster.pop(own)
        a = math.fsum(fellows) / max(len(fellows) - 1, 1)
        b = min(math.fsum(others) / len(others) for others in by_cluster.values())
        values.append((b - a) / max(a, b) if len(fellows) > 1 and max(a, b) > 0 else 0.0)
    return values

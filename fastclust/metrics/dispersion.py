"""Scores that set the spread within clusters against the spread between their means."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.vectors import sqeuclidean
from fastclust.geometry.distance import inertia_of, row_errors
from fastclust.geometry.metric import as_points
from fastclust.kmeans.means import means_of
from fastclust.metrics.groups import Groups, as_label_array, is_noise
from fastclust.sources.points import Points

_MEANS_AT_ONCE = 256


def _checked(X: ArrayLike, labels: ArrayLike) -> tuple[Points, Groups]:
    points = as_points(X, None, "euclidean")
    groups = Groups(as_label_array(labels, n=points.n))
    groups.require_several()
    return points, groups


def _variation(points: Points, groups: Groups) -> tuple[float, float]:
    """The weighted sums of squares within the clusters, and between them."""
    means, _ = means_of(points, groups.codes, groups.k)
    masses = points.weight_by(groups.codes, groups.k)
    offsets = means - means[masses.argmax()]
    offsets -= np.average(offsets, axis=0, weights=masses)
    between = float((masses * np.square(offsets).sum(axis=1)).sum())
    return inertia_of(points, means, groups.codes), between


def row_count(points: Points) -> float:
    """Weights count as rows, unless they are so small that they must be shares."""
    return max(points.total_weight, points.n_present)


def calinski_harabasz(points: Points, groups: Groups, if_exact: float = math.inf) -> float:
    (within, between), n = _variation(points, groups), row_count(points)
    return between / within * (n - groups.k) / (groups.k - 1) if within else if_exact


def calinski_harabasz_score(X: ArrayLike, labels: ArrayLike) -> float:
    """The variance between clusters over that within them. Higher is better.

    >>> calinski_harabasz_score([[1], [2], [3], [8], [9], [10]], [0, 0, 0, 1, 1, 1])
    73.5
    """
    return calinski_harabasz(*_checked(X, labels), if_exact=1.0)


def davies_bouldin_score(X: ArrayLike, labels: ArrayLike) -> float:
    """The mean, over clusters, of the worst ratio of two radii to their means' distance.

    Lower is better.

    >>> davies_bouldin_score([[1], [3], [9], [11]], [0, 0, 1, 1])
    0.25
    """
    points, groups = _checked(X, labels)
    means, _ = means_of(points, groups.codes, groups.k)
    distances = np.sqrt(row_errors(points, means, groups.codes))
    radii = np.bincount(groups.codes, distances) / groups.sizes
    items, total = sqeuclidean(means, "The clusters' means"), 0.0
    for ids in np.array_split(np.arange(groups.k), math.ceil(groups.k / _MEANS_AT_ONCE)):
        gaps = np.sqrt(items.take(ids).to(items, quick=True))
        gaps[gaps == 0] = np.inf
        total += float(((radii[ids, None] + radii) / gaps).max(axis=1).sum())
    return total / groups.k


def within_between_ratio(X: ArrayLike, labels: ArrayLike) -> float:
    """The sum of squares within clusters over that between them. Lower is better.

    Rows labelled -1 are noise, and are left out.

    >>> within_between_ratio([[1], [3], [9], [11], [50]], [0, 0, 1, 1, -1])
    0.0625
    """
    points = as_points(X, None, "euclidean")
    labels = as_label_array(labels, n=points.n)
    is_kept = ~is_noise(labels)
    groups = Groups(labels[is_kept])
    groups.require_several()
    if groups.n < points.n:
        points = points.subset(np.flatnonzero(is_kept).astype(np.uint32))
    within, between = _variation(points, groups)
    return within / between if between else math.inf

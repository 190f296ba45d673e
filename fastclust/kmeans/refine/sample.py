"""The rows that the search works on."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.distance import row_errors
from fastclust.geometry.frame import median_of_sample
from fastclust.kmeans.refine.hartigan import Sample
from fastclust.kmeans.sampling import BLOCK, draw
from fastclust.runtime.arrays import Array, Doubles, Indices, round_up
from fastclust.sources.points import NONE, Points
from fastclust.sources.rows import SparseRows

# A move in d dimensions changes a typical distance by its length over sqrt(d). This is a margin.
_WEAR = 2.0


class Drawn(NamedTuple):
    sample: Sample
    labels: Indices
    origin: Doubles  # (d,), which was taken from every row
    is_whole: bool


def _draw_rows(
    points: Points, centers: Doubles, labels: Indices, size: int, rng: np.random.Generator
) -> tuple[Array, Doubles]:
    """Rows and weights that estimate any centres' inertia (Bachem, Lucic and Krause 2017).

    Half of the draws go to the clusters evenly and half by error, so that neither a small
    cluster nor a far row is missed.
    """
    weights = points.weights if points.weighted else np.ones(points.n)
    masses = np.bincount(labels, weights)
    chances = row_errors(points, centers, labels, round_up(points.n, BLOCK))
    chances[: points.n] *= weights
    chances /= chances.sum()
    chances[: points.n] += weights / np.where(masses, masses * len(masses), 1)[labels]
    rows, times = np.unique(draw(chances, size, rng), return_counts=True)
    return rows, times * (weights[rows] / chances[rows])


def _compress(values: Any, is_sparse: bool) -> tuple[SparseRows, Doubles]:
    """Rows about an origin in their midst, so that products keep their digits; and that origin."""
    n, d = values.shape
    if is_sparse:
        parts = values.data, values.indices.astype(np.uint32), values.indptr.astype(np.int64)
        return SparseRows(*parts, NONE), np.zeros(d)
    origin, columns = median_of_sample(values), np.tile(np.arange(d, dtype=np.uint32), n)
    return SparseRows((values - origin).ravel(), columns, np.arange(n + 1) * d, NONE), origin


def draw_sample(
    points: Points, centers: Doubles, labels: Indices, size: int, rng: np.random.Generator
) -> Drawn:
    """About `size` rows of positive weight, or all of them if they are not many more."""
    is_whole = points.n_present <= 2 * size  # Drawing so many would hit most rows anyway.
    if is_whole:
        ids = np.flatnonzero(points.present())
        weights = points.weights[ids] if points.weighted else np.ones(points.n)
    else:
        ids, weights = _draw_rows(points, centers, labels, size, rng)
    rows, origin = _compress(points.at(ids), points.is_sparse)
    owners = np.arange(len(ids)).repeat(np.diff(rows.starts))
    norms = np.bincount(owners, rows.values * rows.values, len(ids)).astype(np.float64)
    sample = Sample(
        rows, weights / weights.mean(), norms, _WEAR / math.sqrt(min(max(points.row_size, 1), 64))
    )
    return Drawn(sample, labels[ids], origin, is_whole)

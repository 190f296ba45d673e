"""The rows that the search works on."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.distance import exact_centers, row_errors
from fastclust.geometry.frame import median_of_sample
from fastclust.geometry.metric import error_unit
from fastclust.kmeans.refine.hartigan import Sample
from fastclust.kmeans.result import Result
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.sources.points import NONE, Points
from fastclust.sources.rows import SparseRows, padded

# A move in d dimensions changes a typical distance by its length over sqrt(d). This is a margin.
_WEAR = 2.0
_BLOCK = 2**16


class Drawn(NamedTuple):
    sample: Sample
    labels: Indices
    origin: Doubles  # (d,), which was taken from every row
    is_whole: bool


def _draw_rows(
    points: Points,
    centers: Doubles,
    labels: Indices,
    inertia: float,
    size: int,
    rng: np.random.Generator,
) -> tuple[Array, Doubles]:
    """Rows and weights that estimate any centres' inertia (Bachem, Lucic and Krause 2017).

    Half of the sample goes to the clusters evenly and half by error, so that neither a small
    cluster nor a far row is missed. Blocks keep the memory small while a run's bounds are held.
    """
    k, exact = len(centers), exact_centers(points, centers)
    blocks = [slice(top, top + _BLOCK) for top in range(0, points.n, _BLOCK)]
    masses = np.sum(
        [
            np.bincount(labels[at], points.weights[at] if points.weighted else None, k)
            for at in blocks
        ],
        axis=0,
    )
    ids, weights = [], []
    for at in blocks:
        errors = row_errors(points.span(at), exact, labels[at]) * error_unit(points)
        weight = np.broadcast_to(points.weights_of(at), len(errors))
        chances = (weight * errors / inertia + weight / (k * masses)[labels[at]]) * (size / 2)
        [kept] = (rng.random(len(errors)) < chances).nonzero()
        ids.append(kept + at.start)
        weights.append(weight[kept] / np.minimum(chances[kept], 1))
    return np.concatenate(ids), np.concatenate(weights)


@kernel
def _fill_norms(rows: SparseRows, norms: Doubles) -> None:
    for i in range(norms.shape[0]):
        norms[i] = 0
        for at in range(rows.starts[i], rows.starts[i + 1]):
            norms[i] += rows.values[at] * rows.values[at]


def _compress(values: Any, is_sparse: bool) -> tuple[SparseRows, Doubles]:
    """Rows about an origin in their midst, so that products keep their digits; and that origin."""
    n, d = values.shape
    if is_sparse:
        parts = values.data, values.indices.astype(np.uint32), values.indptr.astype(np.int64)
        return SparseRows(*parts, NONE), np.zeros(d)
    origin, columns = median_of_sample(values), np.tile(np.arange(d, dtype=np.uint32), n)
    values -= origin
    return SparseRows(values.ravel(), columns, np.arange(n + 1) * d, NONE), origin


def draw_sample(points: Points, best: Result, size: int, rng: np.random.Generator) -> Drawn:
    """About `size` rows of positive weight, or all of them if there are no more."""
    labels = best.labels.view(np.uint32)
    if points.repeats is not None:
        labels = labels[points.repeats.firsts]
    is_whole = points.n_present <= size
    if is_whole:
        ids = np.flatnonzero(points.present())
        weights = np.full(len(ids), points.weights_of(ids))
    else:
        ids, weights = _draw_rows(points, padded(best.centers), labels, best.inertia, size, rng)
    rows, origin = _compress(points.at(ids), points.is_sparse)
    norms = np.empty(len(ids))
    _fill_norms(rows, norms)
    sample = Sample(
        rows, weights / weights.mean(), norms, _WEAR / math.sqrt(min(max(points.row_size, 1), 64))
    )
    return Drawn(sample, labels[ids], origin, is_whole)

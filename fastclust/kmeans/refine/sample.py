"""The rows that the search works on."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.distance import exact_centers, row_errors
from fastclust.geometry.frame import median_of_sample
from fastclust.geometry.metric import error_unit
from fastclust.geometry.supports import sparse_norms
from fastclust.kmeans.merges import cheapest_merge
from fastclust.kmeans.refine.hartigan import Sample
from fastclust.kmeans.result import Result
from fastclust.runtime.arrays import Doubles, Indices
from fastclust.sources.points import NONE, Points
from fastclust.sources.rows import SparseRows, as_sparse_rows, padded
from fastclust.sources.sampling import draw_by_importance

# A move in d dimensions changes a typical distance by its length over sqrt(d). This is a margin.
_WEAR = 2.0
_BLOCK = 2**16
_GLANCE, _MARGIN = 4096, 1.2  # rows for an estimate of the errors, and how far it may be off
_BEYOND_REPAYING = 10  # At 4, some small data sets with outliers lose their optimum.
_CHEAP_TO_COMPARE = 10**6  # cells, over all pairs of centres


class Drawn(NamedTuple):
    sample: Sample
    labels: Indices
    origin: Doubles  # (d,), which was taken from every row
    is_whole: bool


def _labels_of(points: Points, best: Result) -> Indices:
    labels = best.labels.view(np.uint32)
    return labels if points.repeats is None else labels[points.repeats.firsts]


def error_blocks(points: Points, best: Result) -> Iterator[tuple[int, Indices, Doubles, Doubles]]:
    """The first row, labels, weights and errors. Blocks spare memory while bounds are held."""
    labels, centers = _labels_of(points, best), exact_centers(points, padded(best.centers))
    for top in range(0, points.n, _BLOCK):
        at = slice(top, top + _BLOCK)
        errors = row_errors(points.span(at), centers, labels[at]) * error_unit(points)
        yield top, labels[at], np.full(len(errors), points.weights_of(at)), errors


def masses_of(points: Points, best: Result) -> Doubles:
    if not points.weighted or points.repeats is not None:
        return best.counts.astype(np.float64)
    return points.weight_by(best.labels.view(np.uint32), len(best.centers))


def _estimate_largest_error(points: Points, best: Result) -> float:
    """Of any cluster, from a sample. What that leaves unexplained may all belong to one."""
    if points.n < _BLOCK or points.weighted:
        return math.inf
    ids = np.arange(0, points.n, points.n // _GLANCE, dtype=np.uint32)
    labels = best.labels.view(np.uint32)[ids]
    errors = row_errors(points.subset(ids), padded(best.centers), labels) * error_unit(points)
    sums = np.bincount(labels, errors) * (points.n / len(ids))
    return float(sums.max() + abs(best.inertia - sums.sum()))


def is_clear_cut(points: Points, best: Result) -> bool:
    """Whether the cheapest merge costs far more than any cluster's whole error."""
    k, centers = len(best.centers), best.centers.astype(np.float64)
    if k * centers.size > _CHEAP_TO_COMPARE:
        return False
    cost = cheapest_merge(centers, masses_of(points, best)).cost
    most_error = cost * error_unit(points) / _BEYOND_REPAYING
    if not best.inertia / k < most_error < best.inertia:
        return most_error >= best.inertia
    if _MARGIN * _estimate_largest_error(points, best) < most_error:
        return True
    sums = [np.bincount(own, w * errors, k) for _, own, w, errors in error_blocks(points, best)]
    return bool(np.sum(sums, axis=0).max() < most_error)


def _compress(values: Any, is_sparse: bool) -> tuple[SparseRows, Doubles]:
    """Rows about an origin in their midst, so that products keep their digits; and that origin."""
    n, d = values.shape
    if is_sparse:
        return as_sparse_rows(values.data, values.indices, values.indptr, NONE), np.zeros(d)
    origin, columns = median_of_sample(values), np.tile(np.arange(d, dtype=np.int32), n)
    values -= origin
    return as_sparse_rows(values.ravel(), columns, np.arange(n + 1) * d, NONE), origin


def draw_sample(points: Points, best: Result, size: int, rng: np.random.Generator) -> Drawn:
    """About `size` rows of positive weight, or all of them if there are no more."""
    is_whole = points.n_present <= size
    if is_whole:
        ids = np.flatnonzero(points.present())
        weights = np.full(len(ids), points.weights_of(ids))
    else:
        blocks, masses = error_blocks(points, best), masses_of(points, best)
        ids, weights = draw_by_importance(blocks, best.inertia, masses, size, rng)
    rows, origin = _compress(points.at(ids), points.is_sparse)
    norms = sparse_norms(rows)
    sample = Sample(
        rows, weights / weights.mean(), norms, _WEAR / math.sqrt(min(max(points.row_size, 1), 64))
    )
    return Drawn(sample, _labels_of(points, best)[ids], origin, is_whole)

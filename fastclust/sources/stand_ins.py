"""Copies that stand in for the caller's rows, reordered or merged, and the way back to those."""

import numpy as np

from fastclust.runtime.arrays import Array, Indices
from fastclust.sources.distinct import find_distinct
from fastclust.sources.points import Points
from fastclust.sources.reorder import put_back, taken


def reordered(points: Points, order: Indices) -> Points:
    """A copy whose row i is the row `order[i]`."""
    copy = points.subset(order)
    copy.weigh(points.weights[order] if points.weighted else None, as_part=True)
    copy.order, copy.repeats, copy.weight_extent = order, points.repeats, points.weight_extent
    copy.copied_bytes += copy.X.nbytes + order.nbytes + points.weights.nbytes
    return copy


def merged(points: Points) -> Points | None:
    """Each distinct row once, if the rows are plain and repeat enough."""
    if points.weighted or points.on_sphere or points.is_sparse:
        return None
    if (found := find_distinct(points.X)) is None:
        return None
    copy = Points(found.values.view(points.X.dtype), found.copies)
    copy.dtype, copy.repeats = points.dtype, found
    return copy


def row_numbers(points: Points, ids: Array) -> Array:
    """What the caller calls these rows."""
    ids = ids if points.order is None else points.order[ids]
    return ids if points.repeats is None else points.repeats.firsts[ids]


def in_callers_order(points: Points, labels: Indices) -> Indices:
    if points.order is not None:
        labels = put_back(labels, points.order)
    if points.repeats is not None:
        labels = taken(labels.reshape(-1, 1), points.repeats.numbers).reshape(-1)
    return labels


def count_present(points: Points, ids: Indices) -> int:
    """How many of the caller's rows of positive weight these stand for."""
    if points.repeats is not None:
        return int(points.weights[ids].sum())
    return len(ids) if points.n_present == points.n else int(np.count_nonzero(points.weights[ids]))

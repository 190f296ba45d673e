"""Mini-batch k-means (Sculley 2010), with the rule that moves a centre to a far row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from fastclust.reference.geometry import Geometry, Point, squared_distance
from fastclust.reference.lloyd import assign

ROWS_BETWEEN_REVIEWS = 10  # for each centre
FAR = 20  # times the batch's mean error
DOMINANT = 0.1  # of the batch's inertia


@dataclass
class Stream:
    centers: list[list[float]]
    sums: list[list[float]]
    masses: list[float]
    inertias: list[float] = field(default_factory=list)  # of each batch, before it is learnt
    reassigned: list[int] = field(default_factory=list)


def _errors(X: Sequence[Point], centers: Sequence[Point]) -> list[float]:
    return [min(squared_distance(x, center) for center in centers) for x in X]


def _cheapest_merge(c: Sequence[Point], m: Sequence[float]) -> tuple[float, int, int]:
    """What the inertia of clusters with weights `m` would rise by, and the later and earlier."""
    used = [j for j, mass in enumerate(m) if mass > 0]
    costs = [
        (m[a] / (m[a] + m[b]) * m[b] * squared_distance(c[a], c[b]), a, b)
        for a in used
        for b in used
        if b < a
    ]
    return min(costs, default=(math.inf, 0, 0))


def _reassign(
    stream: Stream,
    X: Sequence[Point],
    weights: Sequence[float],
    whole_weight: float | None,
    is_due: bool,
    geometry: Geometry,
) -> tuple[int, list[int]]:
    """Return how many centres moved to rows, and the clusters that inherited their rows."""
    labels, errors = assign(X, stream.centers), _errors(X, stream.centers)
    held = [
        mass + sum(w for w, label in zip(weights, labels, strict=True) if label == j)
        for j, mass in enumerate(stream.masses)
    ]
    far = FAR * math.fsum(w * e for w, e in zip(weights, errors, strict=True)) / len(X)
    seen = math.fsum(held) / whole_weight if whole_weight else 1.0
    idle, moved, heirs = [j for j, mass in enumerate(held) if mass == 0], set[int](), list[int]()
    while True:
        row = max(range(len(X)), key=lambda i: weights[i] * errors[i])
        gain, center = weights[row] * errors[row], geometry.rounded(X[row])
        cost, later, heir = _cheapest_merge(stream.centers, held)
        pays = gain > far and cost < seen * gain
        if errors[row] <= geometry.resolution or gain == 0:
            return len(moved), heirs
        if gain > far and errors[row] <= 2.0**-80 * max(map(abs, center)) ** 2:
            freed = labels[row]  # Only the rounding of an outlier's mean is far.
        elif idle and (pays or (is_due and not whole_weight)):
            freed = idle.pop(0)
        elif pays:
            freed, heirs = later, [*heirs, heir]
            stream.sums[heir] = [
                a + b for a, b in zip(stream.sums[heir], stream.sums[freed], strict=True)
            ]
            stream.masses[heir] += stream.masses[freed]
            held[heir] += held[freed]
        else:
            return len(moved), heirs
        if freed not in moved:
            stream.centers[freed], stream.sums[freed], stream.masses[freed] = (
                center,
                [0.0] * len(center),
                0.0,
            )
            errors = list(map(min, errors, _errors(X, [center]), strict=True))
        moved.add(freed)
        held[freed] = errors[row] = 0.0


def _renew(stream: Stream, clusters: Sequence[int], geometry: Geometry) -> None:
    for j in set(clusters):
        if stream.masses[j]:
            mean = [total / stream.masses[j] for total in stream.sums[j]]
            stream.centers[j] = geometry.center_at(mean, stream.centers[j])


def minibatch(
    batches: Sequence[Sequence[Point]],
    centers: Sequence[Point],
    *,
    sample_weights: Sequence[Sequence[float]] | None = None,
    whole_weight: float | None = None,
    reassign: bool = True,
    metric: str = "euclidean",
    dtype: str = "float64",
) -> Stream:
    """Learn from `batches` of rows in turn. Each centre is the mean of all rows it was given.

    `whole_weight` is the total weight of the data that the batches were drawn from, or None if
    they are all the data there is.

    >>> minibatch([[[1], [8]], [[3], [10]]], [[0], [9]]).centers
    [[2.0], [9.0]]
    """
    geometry, k, rows_seen = Geometry(metric, dtype), len(centers), 0
    stream = Stream(geometry.start(centers), [[0.0] * len(c) for c in centers], [0.0] * k)
    for step, batch in enumerate(batches):
        X = geometry.rows(batch)
        weights = [1.0] * len(X) if sample_weights is None else sample_weights[step]
        gains = [w * e for w, e in zip(weights, _errors(X, stream.centers), strict=True)]
        squares, period, count = math.fsum(gains), ROWS_BETWEEN_REVIEWS * k, 0
        is_due = rows_seen > 0 and rows_seen % period + len(X) >= period
        if reassign and (is_due or max(gains) > DOMINANT * squares):
            count, heirs = _reassign(stream, X, weights, whole_weight, is_due, geometry)
            _renew(stream, heirs, geometry)
        labels = assign(X, stream.centers)
        for x, w, j in zip(X, weights, labels, strict=True):
            stream.sums[j] = [
                total + w * value for total, value in zip(stream.sums[j], x, strict=True)
            ]
            stream.masses[j] += w
        _renew(stream, labels, geometry)
        stream.inertias.append(squares * geometry.unit)
        stream.reassigned.append(count)
        rows_seen += len(X)
    return stream

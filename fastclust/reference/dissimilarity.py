"""The dissimilarities. Sums run in column order."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

from fastclust.reference.geometry import Geometry, Point, squared_distance


def _add(terms: Iterable[float]) -> float:
    """The built-in `sum` would compensate for rounding."""
    return reduce(operator.add, terms, 0.0)


def _gaps(a: Point, b: Point) -> list[float]:
    return [abs(float(x) - float(y)) for x, y in zip(a, b, strict=True)]


def minkowski(a: Point, b: Point, p: float = 2, w: Point | None = None) -> float:
    if w is None and p == 2:
        return math.sqrt(squared_distance(a, b))
    if p == math.inf:
        return max(_gaps(a, b))
    weighted = zip(_gaps(a, b), w or [1.0] * len(a), strict=True)
    return math.pow(_add(math.pow(gap, p) * weight for gap, weight in weighted), 1 / p)


def cosine(a: Point, b: Point) -> float:
    """Half the squared distance between the directions. A zero row is unlike any other."""
    if not (any(a) and any(b)):
        return float(any(a) or any(b))
    return min(squared_distance(*Geometry("cosine", "float64").rows([a, b])) / 2, 2.0)


def correlation(a: Point, b: Point) -> float:
    def centered(row: Point) -> Point:
        shifted = [float(x) - float(row[0]) for x in row]
        return [x - _add(shifted) / len(row) for x in shifted]

    return cosine(centered(a), centered(b))


def jaccard(a: Point, b: Point) -> float:
    either = [bool(x) != bool(y) for x, y in zip(a, b, strict=True) if x or y]
    return sum(either) / len(either) if either else 0.0


def haversine(a: Point, b: Point) -> float:
    north, east = (math.sin((x - y) / 2) for x, y in zip(a, b, strict=True))
    square = north * north + math.cos(a[0]) * math.cos(b[0]) * (east * east)
    return 2 * math.asin(math.sqrt(min(max(square, 0.0), 1.0)))


def nan_euclidean(a: Point, b: Point) -> float:
    squares = [gap * gap for gap in _gaps(a, b) if not math.isnan(gap)]
    return math.sqrt(_add(squares) / len(squares) * len(a)) if squares else math.nan


def gower(a: Sequence[Any], b: Sequence[Any], ranges: Sequence[float | None]) -> float:
    """`ranges` has None for a column of categories. A missing cell is None or NaN."""
    gaps = [
        float(x != y) if span is None else min(abs(x - y) * (1 / (span or 1)), 1.0)
        for x, y, span in zip(a, b, ranges, strict=True)
        if None not in (x, y) and x == x and y == y
    ]
    return _add(gaps) / len(gaps) if gaps else math.nan


def _range(column: Sequence[Any]) -> float | None:
    cells = [cell for cell in column if cell is not None and cell == cell]
    return max(cells) - min(cells) if cells and not isinstance(cells[0], str) else None


def levenshtein(a: str, b: str) -> float:
    above = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (x != y)))
        above = row
    return float(above[-1])


_METRICS: dict[str, Callable[..., float]] = {
    "euclidean": lambda a, b: minkowski(a, b, 2),
    "sqeuclidean": squared_distance,
    "manhattan": lambda a, b: minkowski(a, b, 1),
    "chebyshev": lambda a, b: minkowski(a, b, math.inf),
    "hamming": lambda a, b: sum(map(bool, _gaps(a, b))) / len(a),
    **{each.__name__: each for each in (minkowski, cosine, correlation, jaccard, haversine)},
    **{each.__name__: each for each in (nan_euclidean, gower, levenshtein)},
}


def dissimilarities(
    X: Sequence[Any], metric: str | Callable[..., float] = "euclidean", **params: Any
) -> Sequence[Point]:
    """The matrix, with a row for each point and a column for each medoid.

    >>> dissimilarities([[0, 0], [3, 4]], "manhattan")
    [[0.0, 7.0], [7.0, 0.0]]
    """
    if metric == "precomputed":
        return X
    if metric == "gower":
        params.setdefault("ranges", [_range(column) for column in zip(*X, strict=True)])
    measure = metric if callable(metric) else _METRICS[metric]
    return [[measure(a, b, **params) for b in X] for a in X]

"""The metrics of k-means. Cosine distance is half the squared distance between unit vectors."""

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.distance import Exact, inertia_of, row_errors
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.sources.checks import is_sparse
from fastclust.sources.outline import SMALLEST_MAGNITUDE, Outline
from fastclust.sources.points import Points
from fastclust.sources.settings import as_choice
from fastclust.sources.sparse import SparsePoints, center_points

METRICS = ("euclidean", "cosine")
_UNIT_LENGTH = 2.0**-22  # A vector of length 1, rounded to float32, is this close to it.
# Squared distances up to these come from rounding alone.
FLOAT32_RESOLUTION, FLOAT64_RESOLUTION = 2.0**-44, 2.0**-80


def lengths_of(points: Points) -> Doubles:
    points.require_summable()
    squares = row_errors(points, np.zeros((1, points.width)), np.zeros(points.n, np.uint32))
    lengths: Doubles = np.sqrt(squares)
    return lengths


def _lengths(points: Points, name: str) -> Doubles:
    lengths = lengths_of(points)
    if lengths[row := lengths.argmin()] < SMALLEST_MAGNITUDE:
        raise ValueError(
            f"Row {row} of {name} is zero, or too short to measure, so it has no direction for "
            "metric='cosine'. Drop such rows, or use metric='euclidean'."
        )
    return lengths


def as_points(
    X: ArrayLike, sample_weight: ArrayLike | None, metric: object, *, lazy: bool = False
) -> Points:
    """Checked rows, dense or sparse, as `metric` sees them."""
    metric = as_choice(metric, "metric", METRICS)
    points = (SparsePoints if is_sparse(X) else Points)(X, sample_weight, lazy=lazy)
    return points.scaled(1 / _lengths(points, "X")) if metric == "cosine" else points


def as_directions(centers: Array, name: str) -> Doubles:
    """Centres of length 1. Those that already are keep their bits."""
    lengths = _lengths(center_points(centers, name), name)
    lengths[abs(lengths - 1) <= _UNIT_LENGTH] = 1
    return centers / lengths[:, None]


def metric_of(points: Outline) -> str:
    return METRICS[points.on_sphere]


def error_unit(points: Outline) -> float:
    """What a squared distance is multiplied by, to give an error in the rows' metric."""
    return 0.5 if points.on_sphere else 1.0


def objective(points: Points, positions: Exact, labels: Indices) -> float:
    """The inertia in the rows' metric."""
    return inertia_of(points, positions, labels) * error_unit(points)


def resolution(points: Points) -> float:
    """The squared distance up to which a row counts as lying on its centre."""
    if not points.on_sphere:
        return 0.0
    return FLOAT32_RESOLUTION if points.dtype == np.float32 else FLOAT64_RESOLUTION

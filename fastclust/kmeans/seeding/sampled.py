"""A weighted sample to choose a start from, drawn in two passes whatever k is."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastclust.geometry.distance import row_errors
from fastclust.geometry.metric import as_points, metric_of
from fastclust.geometry.nearest import nearest
from fastclust.geometry.space import Space
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.outline import Outline
from fastclust.sources.points import Points
from fastclust.sources.sampling import MANY_ROWS, Chances, draw_rows, evenly, joined, rate_for

_FEWEST_ROWS, _ROWS_PER_CENTER = 4000, 100
_WORTH_SAMPLING = 8


def _sample_size(k: int) -> int:
    return max(_FEWEST_ROWS, _ROWS_PER_CENTER * k)


def is_large(points: Outline, k: int, trials: int) -> bool:
    """Those who ask for the plain form get its exact distribution, up to very many rows."""
    return points.n_present > max(MANY_ROWS * (trials == 1), _WORTH_SAMPLING * _sample_size(k))


def _errors(centers: Doubles, points: Points) -> Doubles:
    return row_errors(points, centers, nearest(points, centers, float(np.abs(centers).max())))


def _as_sample(rows: Outline, values: Array, weights: Doubles) -> Points:
    """It has the extent of all rows, so it is refused for its size only if they are."""
    sample = as_points(values, weights, metric_of(rows))
    sample.join(rows.extent, sample.weight_extent, 0, 0)
    return sample


def sample_for_seeding(
    rows: Outline, k: int, seed_rows: Callable[[Space], Array], rng: np.random.Generator
) -> tuple[Array, Space]:
    """Row numbers, and those rows with weights that let them stand for all.

    An even sample gives rough centres, by `seed_rows`. The second is drawn half evenly and half by
    error under them, so it has the far rows and rare groups that the first missed.
    """
    size = _sample_size(k)
    ids, values, weights = draw_rows(rows, even := evenly(rows, size), rng)
    rough = _as_sample(rows, values, weights)
    if len(ids) == rows.n_present:
        return ids, Space(rough)
    centers = rough.as_centers(chosen := seed_rows(Space(rough)))
    total = float((_errors(centers, rough) * weights).sum())
    halves = Chances(even.per_weight / 2, even.per_row / 2, rate_for(size / 2, total))
    second = draw_rows(rows, halves, rng, partial(_errors, centers))
    # A rare group that has a rough centre has little error, and would be missed without it.
    chosen = chosen[~np.isin(ids[chosen], second[0], assume_unique=True)]
    ids, values, weights = joined([second, (ids[chosen], values[chosen], weights[chosen])])
    return ids, Space(_as_sample(rows, values, weights))

"""k-means++ (Arthur and Vassilvitskii 2007), plain and with several trials a step."""

import math
from functools import partial

import numpy as np

from fastclust.geometry.space import Space
from fastclust.kmeans.seeding.direct import choose_directly, is_small
from fastclust.kmeans.seeding.pruned import choose_pruned
from fastclust.kmeans.seeding.sampled import is_large, sample_for_seeding
from fastclust.runtime.arrays import Array
from fastclust.runtime.progress import Advance, silent
from fastclust.sources.outline import Outline
from fastclust.sources.points import Points
from fastclust.sources.sampling import draw_distinct
from fastclust.sources.stand_ins import row_numbers


def default_trials(k: int) -> int:
    return 2 + int(math.log(k))


def random_rows(points: Points, k: int, rng: np.random.Generator) -> Array:
    """k different rows, drawn by weight."""
    if not points.weighted:
        return rng.choice(points.n, k, replace=False)
    if points.has_even_weights:
        return np.flatnonzero(points.weights)[rng.choice(points.n_present, k, replace=False)]
    return draw_distinct(points.weights, k, rng)


def plusplus_rows(
    space: Space, k: int, trials: int, rng: np.random.Generator, advance: Advance = silent
) -> Array:
    """k different rows. Each step keeps the best of `trials` draws by weight times error."""
    space = space.for_centers(k)
    if not is_large(space.points, k, trials):
        return _among_all(k, trials, rng, advance, space)
    ids, sample = seeding_sample(space.points, k, rng)
    return row_numbers(space.points, ids[_among_all(k, trials, rng, advance, sample)]).astype(
        np.intp
    )


def seeding_sample(rows: Outline, k: int, rng: np.random.Generator) -> tuple[Array, Space]:
    return sample_for_seeding(rows, k, partial(_among_all, k, 1, rng, silent), rng)


def _among_all(
    k: int, trials: int, rng: np.random.Generator, advance: Advance, space: Space
) -> Array:
    points = space.points
    first = int(random_rows(points, 1, rng)[0])
    if is_small(points, k, trials):
        chosen = choose_directly(points, first, k, trials, rng)
        advance(k)
    else:
        chosen = choose_pruned(space, first, k, trials, rng, advance)
    if len(chosen) < k:  # Every row lies on a centre, so the rest are drawn evenly.
        free = points.present()
        free[chosen] = False
        chosen += rng.choice(np.flatnonzero(free), k - len(chosen), replace=False).tolist()
    return row_numbers(points, np.array(chosen)).astype(np.intp)

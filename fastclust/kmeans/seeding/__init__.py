"""k-means++ (Arthur and Vassilvitskii 2007), plain and with several trials a step."""

import math

import numpy as np

from fastclust.geometry.space import Space
from fastclust.kmeans.seeding.direct import choose_directly, is_small
from fastclust.kmeans.seeding.pruned import choose_pruned
from fastclust.runtime.arrays import Array
from fastclust.runtime.progress import Advance, silent
from fastclust.sources.points import Points


def default_trials(k: int) -> int:
    return 2 + int(math.log(k))


def random_rows(points: Points, k: int, rng: np.random.Generator) -> Array:
    """k different rows, drawn by weight."""
    if not points.weighted:
        return rng.choice(points.n, k, replace=False)
    present = np.flatnonzero(points.weights)
    if points.has_even_weights:
        return present[rng.choice(len(present), k, replace=False)]
    keys = np.log(points.weights[present]) + rng.gumbel(size=len(present))
    return present[np.argsort(-keys, kind="stable")[:k]] if k > 1 else present[[keys.argmax()]]


def plusplus_rows(
    space: Space, k: int, trials: int, rng: np.random.Generator, advance: Advance = silent
) -> Array:
    """k different rows. Each step keeps the best of `trials` draws by weight times error."""
    space = space.for_centers(k)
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
    return points.row_numbers(np.array(chosen)).astype(np.intp)

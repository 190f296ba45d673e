"""The medoids that a run starts from."""

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.items import Items
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.sampling import draw_distinct


def as_medoids(values: ArrayLike, name: str, weights: Doubles, k: int | None = None) -> Array:
    medoids, n = np.asarray(values), len(weights)
    if medoids.ndim != 1 or medoids.dtype.kind not in "iu" or len(medoids) != (k or len(medoids)):
        raise ValueError(
            f"{name} must list {k or 'some'} row indices, but has shape {medoids.shape} "
            f"and dtype {medoids.dtype}."
        )
    for row in medoids.tolist():
        if not 0 <= row < n or weights[row] == 0:
            raise ValueError(f"{name} has {row}, but needs rows from 0 to {n - 1} with a weight.")
    if len(set(medoids.tolist())) < len(medoids):
        raise ValueError(f"{name} lists a row twice. Each medoid must be another row.")
    return medoids.astype(np.intp)


def plusplus(items: Items, weights: Doubles, k: int, rng: np.random.Generator) -> Array:
    """Draw each row by its weight times its dissimilarity to the nearest row drawn before."""
    nearest, free, medoids = np.full(items.n, np.inf), weights.copy(), list[int]()
    for _ in range(k):
        cumulative = (free * nearest if medoids else free).cumsum()
        if cumulative[-1] == 0:
            return np.concatenate([medoids, draw_distinct(free, k - len(medoids), rng)])
        row = int(cumulative.searchsorted((1 - rng.random()) * cumulative[-1]))
        medoids.append(row)
        free[row] = 0
        np.minimum(nearest, items.column(items, row), out=nearest)
    return np.array(medoids)

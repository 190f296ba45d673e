"""Random streams, and weighted samples of the rows."""

import numpy as np

from fastclust.runtime.arrays import Array, Doubles


def generator(seed: int, run: int, stream: int = 0) -> np.random.Generator:
    """Each run has its own streams, so the order in which runs are done cannot matter."""
    return np.random.default_rng((run, stream, seed))


def draw_by_importance(
    weights: Doubles,
    errors: Doubles,
    total_error: float,
    masses: Doubles,
    size: int,
    rng: np.random.Generator,
) -> tuple[Array, Doubles]:
    """Rows and weights that estimate any centres' cost (Bachem, Lucic and Krause 2017).

    `masses` is k times the weight of each row's cluster. Half of about `size` rows go to the
    clusters evenly and half by error, so that neither a small cluster nor a far row is missed.
    """
    chances = (weights * errors / total_error + weights / masses) * (size / 2)
    [kept] = (rng.random(len(errors)) < chances).nonzero()
    return kept, weights[kept] / np.minimum(chances[kept], 1)

"""k-means++ (Arthur and Vassilvitskii 2007)."""

import math
import random
from collections.abc import Sequence

from fastclust.reference.geometry import Point, squared_distance


def plusplus(
    X: Sequence[Point],
    k: int,
    *,
    sample_weight: Sequence[float] | None = None,
    n_trials: int | None = None,
    seed: int | None = None,
) -> tuple[list[list[float]], list[int]]:
    """Choose `k` rows as centres; return them and their indices.

    The first is drawn by weight. Each later step draws `n_trials` rows by weight times squared
    distance to the nearest centre, and keeps the one that leaves the least inertia. One trial
    is the plain form; the default is 2 + ln k.
    """
    rng = random.Random(seed)
    rows = range(len(X))
    weights = [1.0] * len(X) if sample_weight is None else sample_weight
    trials = 2 + int(math.log(k)) if n_trials is None else n_trials

    def errors(chosen: list[int]) -> list[float]:
        return [weights[i] * min(squared_distance(X[i], X[j]) for j in chosen) for i in rows]

    chosen = rng.choices(rows, weights)
    while len(chosen) < k:
        if any(chances := errors(chosen)):
            drawn = rng.choices(rows, chances, k=trials)
            chosen.append(min(drawn, key=lambda i: math.fsum(errors([*chosen, i]))))
        else:
            chosen.append(rng.choice([i for i in rows if weights[i] > 0 and i not in chosen]))
    return [[float(value) for value in X[i]] for i in chosen], chosen

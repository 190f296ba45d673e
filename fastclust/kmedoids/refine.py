"""Variable neighbourhood search (Hansen and Mladenović 1997): shake the medoids, and descend."""

import numpy as np

from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.fasterpam import descend
from fastclust.kmedoids.table import Table
from fastclust.runtime.progress import Advance, silent

_MOST_SHAKEN = 8
_FAILURES = (30, 5)  # in a row end the search: this many, and as many more for each cluster
_MOST_CELLS = 1e10  # that such a run of failures may read; a trial reads about 30 / k of them all
_FEWEST_FAILURES = 8


def _shake(
    assignment: Assignment, candidates: np.ndarray, count: int, rng: np.random.Generator
) -> None:
    slots = rng.choice(len(assignment.medoids), count, replace=False)
    for slot, row in zip(slots.tolist(), rng.choice(candidates, count).tolist(), strict=True):
        if row not in assignment.medoids:
            assignment.swap(slot, row)


def refined(
    best: Assignment, tables: list[Table], rng: np.random.Generator, advance: Advance = silent
) -> tuple[Assignment, list[float]]:
    """Medoids that cost no more than `best`, and the cost after each trial that lowered it."""
    k, candidates = len(best.medoids), np.concatenate([table.rows for table in tables])
    cells = best.points.n * len(candidates) * min(30 / k, 3)
    patience = min(_FAILURES[0] + _FAILURES[1] * k, max(_MOST_CELLS / cells, _FEWEST_FAILURES))
    least, costs, failures, count = best.cost(), [], 0, 0
    while failures < patience and least[0] > 0:
        trial = best.copy()
        _shake(trial, candidates, count, rng)
        descend(trial, tables)
        cost = trial.cost()
        failures, count = failures + 1, count % min(_MOST_SHAKEN, k) + 1
        if cost < least:
            costs.append(cost[0])
            failures = 0
        if cost <= least:  # Equal costs lead across plateaus.
            best, least = trial, cost
        advance(cost=least[0])
    return best, costs

"""Variable neighbourhood search (Hansen and Mladenović 1997): shake the medoids, and descend."""

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.fasterpam import descend
from fastclust.kmedoids.prices import Move
from fastclust.kmedoids.search import Search
from fastclust.kmedoids.table import Table
from fastclust.runtime.arrays import Array
from fastclust.runtime.progress import Advance, silent

_MOST_SHAKEN = 24
_FAILURES = (50, 4)  # in a row end the search: this many, and as many more for each cluster
_MOST_CELLS = 1e10  # that such a run of failures may read; a trial reads about 30 / k of them all
_FEWEST_FAILURES = 8


def _shake(search: Search, rows: Array, items: Items, count: int, rng: np.random.Generator) -> None:
    """Replace the `count` medoids nearest to a random point with other rows from about there.

    Changes far apart would be kept or lost together, and one bad one would hide the good.
    """
    matrix, k = search.matrix, len(search.medoids)
    point = matrix.points.take(rng.choice(matrix.present, 1))
    by_distance = point.valid_to(items)[0].argsort(kind="stable")
    ranks = by_distance.argsort()[rows.searchsorted(search.medoids)]
    nearby = rows[by_distance[: 2 * count * len(rows) // k]]
    slots, arrivals = ranks.argsort()[:count].tolist(), rng.choice(nearby, count).tolist()
    for move in map(Move, arrivals, slots, strict=True):
        if move.row not in search.medoids:
            search.swap(move)


def refined(
    best: Search, tables: list[Table], rng: np.random.Generator, advance: Advance = silent
) -> tuple[Assignment, list[float]]:
    """Medoids that cost no more than `best`, and the cost after each trial that lowered it."""
    k, candidates = len(best.medoids), np.concatenate([table.rows for table in tables])
    items = best.matrix.pool.take(candidates)
    cells = best.matrix.points.n * len(candidates) * min(30 / k, 3)
    patience = min(_FAILURES[0] + _FAILURES[1] * k, max(_MOST_CELLS / cells, _FEWEST_FAILURES))
    least, costs, failures, count = best.commit(), [], 0, 0
    while failures < patience and least[0] > 0:
        trial = best.copy()
        _shake(trial, candidates, items, count, rng)
        descend(trial, tables)
        failures, count = failures + 1, count % min(_MOST_SHAKEN, k) + 1
        # Equal costs lead across plateaus.
        if not trial.costs_more_than(least[0]) and (cost := trial.commit()) <= least:
            if cost < least:
                costs.append(cost[0])
                failures = 0
            best, least = trial, cost
        advance(cost=least[0])
    return best.assignment, costs

"""PAM (Kaufman and Rousseeuw 1990): BUILD, and the best of all swaps."""

from functools import partial

import numpy as np

from fastclust.kmedoids.matrix import Matrix
from fastclust.kmedoids.prices import prices_at
from fastclust.kmedoids.search import Search
from fastclust.kmedoids.sums import Levels
from fastclust.kmedoids.table import Table
from fastclust.runtime.arrays import Array


def build(matrix: Matrix, k: int) -> Array:
    """Add the medoid that lowers the cost most, k times."""
    points, n = matrix.points, matrix.points.n
    table, slots = Table(matrix, matrix.present, 1), np.zeros(n, np.uint32)
    nearest = points.column(points, matrix.present[0])  # Any row bounds the first cost.
    levels, medoids = Levels(slots, np.zeros(n), np.full(n, np.inf)), list[int]()
    is_open = np.ones(len(table.rows), bool)
    while len(medoids) < k:
        cost = float((matrix.weights * nearest).sum())
        if medoids and cost == 0:
            return np.array([*medoids, *table.rows[is_open]][:k])
        table.follow(levels, cost)
        price = partial(prices_at, points, matrix.weights, matrix.pool, levels)
        move = table.best(is_open, slice(0, 1), price, must_gain=False)
        assert move
        column = points.column(points, move.row)
        nearest = np.minimum(column, nearest) if medoids else column
        levels = Levels(slots, nearest, nearest)
        medoids.append(move.row)
        is_open &= table.rows != move.row
    return np.array(medoids)


def best_swap(search: Search, table: Table) -> bool:
    """Make the best swap that the table of all rows offers. Say if there was one."""
    has_swapped = search.swap_best(table)
    search.commit()
    return has_swapped

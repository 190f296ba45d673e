"""PAM (Kaufman and Rousseeuw 1990): BUILD, and the best of all swaps."""

import numpy as np

from fastclust.kmedoids.assignment import Assignment, column_to
from fastclust.kmedoids.sums import Levels
from fastclust.kmedoids.table import Market, Table
from fastclust.runtime.arrays import Array


def build(market: Market, k: int) -> Array:
    """Add the medoid that lowers the cost most, k times."""
    points, n = market.points, market.points.n
    table, slots = Table(market, market.present, 1), np.zeros(n, np.uint32)
    nearest = column_to(points, points, market.present[0])  # Any row bounds the first cost.
    levels, medoids = Levels(slots, np.zeros(n), np.full(n, np.inf)), list[int]()
    is_open = np.ones(len(table.rows), bool)
    while len(medoids) < k:
        cost = float((market.weights * nearest).sum())
        if medoids and cost == 0:
            return np.array([*medoids, *table.rows[is_open]][:k])
        table.follow(levels, cost)
        move = table.best(is_open, slice(0, 1), must_gain=False)
        assert move
        column = column_to(points, points, move.row)
        nearest = np.minimum(column, nearest) if medoids else column
        levels = Levels(slots, nearest, nearest)
        medoids.append(move.row)
        is_open &= table.rows != move.row
    return np.array(medoids)


def swap_once(assignment: Assignment, table: Table) -> bool:
    """Make the table's best swap, if it lowers the cost."""
    nearest, medoids, cost = assignment.nearest, assignment.medoids, assignment.rough_cost()
    if cost == 0:
        return False
    table.follow(Levels(nearest.slots, nearest.first, nearest.second), cost)
    move = table.best(table.without(medoids), slice(0, len(medoids)), must_gain=True)
    if move:
        assignment.swap(move.slot, move.row)
    return move is not None

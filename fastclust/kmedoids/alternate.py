"""The alternating method (Maranzana 1963): assign the points, then recentre each cluster."""

from functools import partial

import numpy as np

from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.matrix import Matrix
from fastclust.kmedoids.prices import prices_at
from fastclust.kmedoids.sums import Levels
from fastclust.kmedoids.table import Table
from fastclust.runtime.arrays import Array


def _refound(assignment: Assignment, slot: int, chosen: Array) -> None:
    """Give an empty cluster the worst-served row."""
    first = assignment.nearest.first
    worst = int(np.where(assignment.weights > 0, first, -1).argmax())
    if (
        worst not in chosen
        and assignment.points.column(assignment.pool, worst)[worst] < first[worst]
    ):
        chosen[slot] = worst


def recenter(matrix: Matrix, assignment: Assignment, table: Table) -> bool:
    """Give each cluster the member that is nearest to the others. Say if any medoid changed."""
    medoids, slots, n = assignment.medoids, assignment.nearest.slots, assignment.points.n
    levels = Levels(slots, np.zeros(n), np.full(n, np.inf))
    table.follow(levels, assignment.cost[0])
    sizes, chosen = np.bincount(slots[table.rows], minlength=len(medoids)), medoids.copy()
    eligible_for = slots.copy()
    eligible_for[medoids] = np.arange(len(medoids))
    eligible_for = eligible_for[table.rows]
    price = partial(prices_at, matrix.points, matrix.weights, matrix.pool, levels)
    for slot in np.flatnonzero(sizes).tolist():
        if move := table.best(eligible_for == slot, slice(slot, slot + 1), price, must_gain=False):
            chosen[slot] = move.row
    if not sizes.all():
        _refound(assignment, int(sizes.argmin()), chosen)
    if np.array_equal(chosen, medoids):
        return False
    assignment.move(chosen)
    return True

"""Eager swaps (Schubert and Rousseeuw 2021), a block of candidates at a time.

The published form tries one candidate at a time. A block is read along the matrix's rows, and
its best swap goes further, so that fewer are made.
"""

from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.pam import swap_once
from fastclust.kmedoids.table import Table

BLOCK = 512


def eager_pass(assignment: Assignment, tables: list[Table]) -> bool:
    """Make the swaps that each block offers before looking at the next. Say if there were any."""
    before = len(assignment.swaps)
    for table in tables:
        while swap_once(assignment, table):
            pass
    return len(assignment.swaps) > before


def descend(assignment: Assignment, tables: list[Table]) -> None:
    """Swap until none helps."""
    while eager_pass(assignment, tables) and len(tables) > 1:
        pass

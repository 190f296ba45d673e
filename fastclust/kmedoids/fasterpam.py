"""Eager swaps (Schubert and Rousseeuw 2021), a block of candidates at a time.

The published form tries one candidate at a time. A block is read along the matrix's rows, and
its best swap goes further, so that fewer are made.
"""

from fastclust.kmedoids.search import Search
from fastclust.kmedoids.table import Table

BLOCK = 1024


def _sweep(search: Search, tables: list[Table]) -> bool:
    has_swapped = False
    for table in tables:
        while search.swap_best(table):
            has_swapped = True
    return has_swapped


def eager_pass(search: Search, tables: list[Table]) -> bool:
    """Make the swaps that each block offers before looking at the next. Say if there were any."""
    has_swapped = _sweep(search, tables)
    search.commit()
    return has_swapped


def descend(search: Search, tables: list[Table]) -> None:
    """Swap until none helps, and leave committing to the caller."""
    while _sweep(search, tables) and len(tables) > 1:
        pass

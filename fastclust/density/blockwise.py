"""Neighbourhoods under any metric, from one block of dissimilarities at a time."""

from collections.abc import Iterator

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.runtime.arrays import Array, Doubles

_CELLS_AT_ONCE = 2**19
_WIDEST = 2**13  # items in one block of columns


def _split(ids: Array, size: int) -> Iterator[Array]:
    return (ids[top : top + size] for top in range(0, len(ids), size))


def _bands(ids: Array, columns: int) -> Iterator[Array]:
    return _split(ids, max(_CELLS_AT_ONCE // columns, 1))


class Blockwise:
    """Row j is a neighbour of row i if it is i, or the value from i to j is at most `limit`."""

    def __init__(self, items: Items, limit: float) -> None:
        self.items, self.limit, self.n = items, limit, items.n

    def neighbors_of(self, row: int) -> Array:
        return np.flatnonzero(self._within(np.array([row]), self.items, np.arange(self.n)))

    def _within(self, rows: Array, others: Items, columns: Array) -> Array:
        """`others` are the items `columns`, which rise."""
        mask = self.items.take(rows).within(others, self.limit)
        places = columns.searchsorted(rows).clip(max=len(columns) - 1)
        [own] = (columns[places] == rows).nonzero()
        mask[own, places[own]] = True
        return mask

    def totals(self, weights: Doubles | None, enough: float) -> Doubles:
        """The weight around each row, or at least `enough`; 0 for a row without weight."""
        present = np.arange(self.n) if weights is None else np.flatnonzero(weights)
        totals, short = np.zeros(self.n), present
        for columns in _split(present, min(max(self.n // 8, 256), _WIDEST)):
            others = self.items.take(columns)
            for rows in _bands(short, len(columns)):
                mask = self._within(rows, others, columns)
                totals[rows] += (
                    mask.sum(axis=1, dtype=np.int32)
                    if weights is None
                    else np.einsum("ij,j->i", mask, weights[columns])
                )
            short = short[totals[short] < enough]
        return totals

    def labels(self, is_core: Array, is_alone: Array) -> Array:
        """Grow each cluster from its first core row, a whole frontier at a time."""
        labels, label = np.full(self.n, -1), 0
        if not is_core.any():
            return labels
        columns = (
            np.flatnonzero(~is_alone | is_core) if self.items.is_symmetric else np.arange(self.n)
        )
        others, taken = self.items.take(columns), 0
        for seed in np.flatnonzero(is_core).tolist():
            if labels[seed] >= 0:
                continue
            labels[seed], frontier, label = label, np.array([seed]), label + 1
            while len(frontier):
                if 4 * taken > len(columns):
                    columns = columns[labels[columns] < 0]
                    if not len(columns):
                        return labels
                    others, taken = self.items.take(columns), 0
                rows = next(_bands(frontier, len(columns)))
                reached = columns[self._within(rows, others, columns).any(axis=0)]
                reached = reached[labels[reached] < 0]
                labels[reached], taken = labels[seed], taken + len(reached)
                frontier = np.concatenate([frontier[len(rows) :], reached[is_core[reached]]])
        return labels


def lowest_in_blocks(items: Items, cores: Items, labels: Array, limit: float) -> Array:
    """For each item, the lowest of the `labels` of the cores around it, or -1."""
    found, none = np.empty(items.n, np.intp), labels.max() + 1
    for rows in _bands(np.arange(items.n), cores.n):
        found[rows] = np.where(items.take(rows).within(cores, limit), labels, none).min(axis=1)
    return np.where(found == none, -1, found)


def kth_in_blocks(items: Items, k: int) -> Doubles:
    """Each row's k-th least value, with its own as 0. An undefined one counts as infinite."""
    values = np.empty(items.n)
    for rows in _bands(np.arange(items.n), items.n):
        block = items.take(rows).to(items, quick=True)
        block[np.arange(len(rows)), rows] = 0
        block.partition(k - 1, axis=1)
        values[rows] = block[:, k - 1]
    return np.where(np.isnan(values), np.inf, values)

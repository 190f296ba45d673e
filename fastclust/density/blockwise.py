"""Neighbourhoods under any metric, from one block of dissimilarities at a time."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.pool import spread
from fastclust.runtime.threads import thread_count

_CELLS_AT_ONCE = 2**18
_FRONTIER = 1024  # rows that are followed at once
_WIDEST = 2**13  # items in one block of columns


def _split(ids: Array, size: int) -> Iterator[Array]:
    return (ids[top : top + size] for top in range(0, len(ids), size))


def _by_bands[T](task: Callable[[Array], T], ids: Array, others: Items) -> list[T]:
    """A band of rows for each call, on all threads, so that NumPy's part is shared out too."""
    bands = list(
        _split(ids, max(min(_CELLS_AT_ONCE // others.n, math.ceil(len(ids) / thread_count())), 16))
    )
    if len(bands) < 2 or not others.is_thread_safe:
        return list(map(task, bands))
    cost = len(ids) * others.n * (5 + min(others.d or 100, 1000) / 5)
    parts = spread(lambda start, stop, _: list(map(task, bands[start:stop])), len(bands), cost)
    return [result for part in parts for result in part]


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

    def _weigh(self, others: Items, columns: Array, weights: Doubles | None, rows: Array) -> Any:
        mask = self._within(rows, others, columns)
        return (
            mask.sum(axis=1, dtype=np.int32)
            if weights is None
            else np.einsum("ij,j->i", mask, weights)
        )

    def _reach(self, others: Items, rows: Array) -> Any:
        return self.items.take(rows).within(others, self.limit).any(axis=0)

    def totals(self, weights: Doubles | None, enough: float) -> Doubles:
        """The weight around each row, or at least `enough`; 0 for a row without weight."""
        present = np.arange(self.n) if weights is None else np.flatnonzero(weights)
        totals, short = np.zeros(self.n), present
        for columns in _split(present, min(max(self.n // 8, 256), _WIDEST)):
            others = self.items.take(columns)
            weigh = partial(
                self._weigh, others, columns, None if weights is None else weights[columns]
            )
            totals[short] += np.concatenate(_by_bands(weigh, short, others))
            if not len(short := short[totals[short] < enough]):
                break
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
                rows = frontier[:_FRONTIER]
                masks = _by_bands(partial(self._reach, others), rows, others)
                reached = columns[np.logical_or.reduce(masks)]
                reached = reached[labels[reached] < 0]
                labels[reached], taken = labels[seed], taken + len(reached)
                frontier = np.concatenate([frontier[len(rows) :], reached[is_core[reached]]])
        return labels


def lowest_in_blocks(items: Items, cores: Items, labels: Array, limit: float) -> Array:
    """For each item, the lowest of the `labels` of the cores around it, or -1."""
    none = labels.max() + 1

    def lowest(rows: Array) -> Any:
        return np.where(items.take(rows).within(cores, limit), labels, none).min(axis=1)

    found = np.concatenate(_by_bands(lowest, np.arange(items.n), cores))
    return np.where(found == none, -1, found)


def kth_in_blocks(items: Items, k: int) -> Doubles:
    """Each row's k-th least value, with its own as 0. An undefined one counts as infinite."""

    def kth(rows: Array) -> Array:
        block = items.take(rows).to(items, quick=True)
        block[np.arange(len(rows)), rows] = 0
        block.partition(k - 1, axis=1)
        return block[:, k - 1].copy()

    values = np.concatenate(_by_bands(kth, np.arange(items.n), items))
    return np.where(np.isnan(values), np.inf, values)

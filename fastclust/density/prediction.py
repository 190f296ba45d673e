"""Labelling new items by a fitted model's core rows."""

from copy import deepcopy
from typing import Any, NamedTuple, cast

import numpy as np

from fastclust.density.blockwise import lowest_in_blocks
from fastclust.density.graph import lowest_in_graph
from fastclust.density.neighbors import Neighbors
from fastclust.density.reach import Reach, reach_of
from fastclust.density.spatial import CoreTree
from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.names import Metric
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import is_sparse


class Cores(NamedTuple):
    rows: Any
    ids: Array  # among the training rows
    labels: Array  # of all training rows


def _are_equal(kept: Any, given: Any) -> bool:
    if is_sparse(kept) and is_sparse(given):
        return bool(kept.shape == given.shape and not (kept != given).nnz)
    return np.array_equal(kept, given)


class Predictor:
    """It keeps the cores' tree from call to call, for as long as it is given the same cores."""

    def __init__(self, metric: Metric, eps: float) -> None:
        self._neighbors, self._eps = Neighbors(metric), eps
        self._kept: tuple[Cores, CoreTree | None] | None = None

    def lowest_labels(self, X: Any, cores: Cores) -> Array:
        """For each item, the lowest label of the cores around it, or -1."""
        neighbors, (rows, ids, labels) = self._neighbors, cores
        if neighbors.is_graph(X):
            return lowest_in_graph(X, len(labels), ids, labels[ids], self._eps)
        items, is_squared = (
            (Given(X, "X", len(labels)), False) if neighbors.is_given else neighbors.items(X)
        )
        if not len(ids):
            return np.full(items.n, -1)
        limit, reach = self._eps * self._eps if is_squared else self._eps, reach_of(items)
        if reach and (tree := self._tree(cast(Vectors, items), cores, limit, reach)):
            return tree.lowest_labels(cast(Vectors, items))
        others = items.take(ids) if neighbors.is_given else self._items(rows)
        return lowest_in_blocks(items, others, labels[ids], limit)

    def _items(self, rows: Any) -> Items:
        return self._neighbors.items(rows, "components_")[0]

    def _tree(self, items: Vectors, cores: Cores, limit: float, reach: Reach) -> CoreTree | None:
        if (kept := self._kept) and all(map(_are_equal, kept[0], cores, strict=True)):
            return kept[1]
        own = Cores(*map(deepcopy, cores))  # The caller may change theirs in place.
        others, tree = self._items(own.rows), None
        if reach_of(others) and others.d == items.d:
            tree = CoreTree(cast(Vectors, others), own.labels[own.ids], limit, reach)
        self._kept = own, tree
        return tree

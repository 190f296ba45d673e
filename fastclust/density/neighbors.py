"""Which search serves which metric."""

from typing import Any, cast

import numpy as np

from fastclust.density.blockwise import Blockwise, kth_in_blocks, lowest_in_blocks
from fastclust.density.graph import Graph, kth_in_graph, lowest_in_graph
from fastclust.density.reach import reach_of
from fastclust.density.spatial import Spatial, kth_in_space, lowest_in_space
from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.names import Metric
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import is_sparse
from fastclust.sources.settings import as_count

_NARROW = 32  # columns; sparse rows this short are made dense, for the boxes
_FEW_QUERIES = 16  # are not worth sorting the cores for


class Neighbors:
    """Searches under one metric. Euclidean distances are compared as squares."""

    def __init__(self, metric: Metric) -> None:
        self._read, self._is_given = metric, metric.name == "precomputed"

    def is_graph(self, X: Any) -> bool:
        return self._is_given and is_sparse(X)

    def items(self, X: Any, name: str = "X") -> tuple[Items, bool]:
        """Also say whether their values are squares."""
        items = self._read(X.toarray() if is_sparse(X) and X.shape[-1] <= _NARROW else X, name)
        squared = items.squared() if isinstance(items, Vectors) else None
        return squared or items, squared is not None

    def around(self, X: Any, eps: float) -> Blockwise | Graph:
        if self.is_graph(X):
            return Graph(X, eps)
        items, is_squared = self.items(X)
        limit, reach = eps * eps if is_squared else eps, reach_of(items)
        return Spatial(cast(Vectors, items), limit, reach) if reach else Blockwise(items, limit)

    def lowest_labels(self, X: Any, cores: Any, ids: Array, labels: Array, eps: float) -> Array:
        """`cores` are the training rows `ids`, and `labels` those of all training rows."""
        if self.is_graph(X):
            return lowest_in_graph(X, len(labels), ids, labels[ids], eps)
        items, is_squared = (Given(X, "X", len(labels)), False) if self._is_given else self.items(X)
        if not len(ids):
            return np.full(items.n, -1)
        others = items.take(ids) if self._is_given else self.items(cores, "components_")[0]
        limit, reach = eps * eps if is_squared else eps, reach_of(others) and reach_of(items)
        if reach and items.n > _FEW_QUERIES and items.d == others.d:
            return lowest_in_space(
                cast(Vectors, items), cast(Vectors, others), labels[ids], limit, reach
            )
        return lowest_in_blocks(items, others, labels[ids], limit)

    def kth_distances(self, X: Any, k: object) -> Doubles:
        k = as_count(k, "k")
        if self.is_graph(X):
            return kth_in_graph(X, k)
        items, is_squared = self.items(X)
        if k > items.n:
            raise ValueError(
                f"k, or min_samples, is {k}, but must be at most the number of rows, {items.n}."
            )
        reach = reach_of(items)
        values = kth_in_space(cast(Vectors, items), k, reach) if reach else kth_in_blocks(items, k)
        if not is_squared:
            return values
        roots: Doubles = np.sqrt(values)  # As an eps, each must square to its value or more.
        return np.where(roots * roots < values, np.nextafter(roots, np.inf), roots)

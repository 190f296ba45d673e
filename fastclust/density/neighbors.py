"""Which search serves which metric."""

from typing import Any, cast

import numpy as np

from fastclust.density.blockwise import Blockwise, kth_in_blocks
from fastclust.density.graph import Graph, kth_in_graph
from fastclust.density.reach import reach_of
from fastclust.density.spatial import Spatial, kth_in_space
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.names import Metric
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.runtime.arrays import Doubles
from fastclust.sources.checks import is_sparse
from fastclust.sources.settings import as_count

_NARROW = 32  # columns; sparse rows this short are made dense, for the boxes


class Neighbors:
    """Searches under one metric. Euclidean distances are compared as squares."""

    def __init__(self, metric: Metric) -> None:
        self._read, self.is_given = metric, metric.name == "precomputed"

    def is_graph(self, X: Any) -> bool:
        return self.is_given and is_sparse(X)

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

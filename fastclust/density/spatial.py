"""Neighbourhoods under a metric that Euclidean balls bound, through tiles and boxes."""

import math

import numpy as np

from fastclust.density.blockwise import Blockwise
from fastclust.density.borders import Borders
from fastclust.density.counting import Counter
from fastclust.density.embedding import Embedding
from fastclust.density.linking import link
from fastclust.density.ranking import kth_values
from fastclust.density.reach import Reach, positions_of
from fastclust.density.tasks import Ball
from fastclust.density.walk import Walker
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.runtime.arrays import Array, Doubles

_UNITS_ACROSS = 2.0**5  # the data, when no radius gives a unit


def _embed(items: Vectors, reach: Reach, limit: float) -> tuple[Embedding, Ball]:
    """With the outer radius as the unit."""
    inner, outer = reach.radii(limit)
    embedding = Embedding(positions_of(items), outer, is_radius=True)
    return embedding, Ball(limit, inner / outer if embedding.is_whole else -1.0, 1.0)


class Spatial(Blockwise):
    def __init__(self, items: Vectors, limit: float, reach: Reach) -> None:
        super().__init__(items, limit)
        self._embedding, ball = _embed(items, reach, limit)
        self._walker = Walker(items, items, ball)

    def totals(self, weights: Doubles | None, enough: float) -> Doubles:
        return Counter(self._embedding, self._walker, weights, enough).totals()

    def labels(self, is_core: Array, is_alone: Array) -> Array:
        embedding, labels = self._embedding, np.full(self.n, -1)
        places = np.flatnonzero(is_core.take(embedding.order))
        if not len(places):
            return labels
        cores = embedding.targets(places)
        clusters = labels[cores.ids] = link(embedding, self._walker, cores)
        if (may_border := ~(is_core | is_alone)).any():
            others = np.flatnonzero(may_border.take(embedding.order))
            queries = embedding.queries(others, places)
            labels[queries.ids] = Borders(cores, clusters).lowest_labels(self._walker, queries)
        return labels


class CoreTree:
    """Labelled cores, ready for any new items."""

    def __init__(self, cores: Vectors, labels: Array, limit: float, reach: Reach) -> None:
        self._cores, (self._embedding, self._ball) = cores, _embed(cores, reach, limit)
        targets = self._embedding.everyone
        self._borders = Borders(targets, labels[targets.ids].astype(np.uint32))

    def lowest_labels(self, items: Vectors) -> Array:
        """For each item, the lowest label of the cores around it, or -1."""
        queries, found = self._embedding.newcomers(positions_of(items)), np.empty(items.n, np.intp)
        walker = Walker(items, self._cores, self._ball)
        found[queries.ids] = self._borders.lowest_labels(walker, queries)
        return found


def kth_in_space(items: Vectors, k: int, reach: Reach) -> Doubles:
    positions = positions_of(items)
    sample = positions.at(slice(None, None, items.n // 64 + 1))
    spread = float(np.median(np.abs(sample - np.median(sample, axis=0)).max(axis=1)))
    unit = max((spread or positions.extent.magnitude) / _UNITS_ACROSS, 1e-150)
    embedding = Embedding(positions, unit, is_radius=False)
    return kth_values(embedding, Walker(items, items, Ball(0.0, -1.0, math.inf)), reach, unit, k)

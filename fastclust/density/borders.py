"""The lowest label among the core rows around each query."""

from typing import NamedTuple

import numpy as np

from fastclust.density.embedding import Queries, Targets
from fastclust.density.tasks import Bench, accept, wanting_node, wanting_row
from fastclust.density.walk import Scope, Walker
from fastclust.runtime.arrays import Array, Indices, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import variant
from fastclust.runtime.simd import Vector, bits, load, minimum, store, where

_NOISE = np.uint32(2**31 - 1)


class Bordering(NamedTuple):
    found: Indices  # by query, padded
    labels: Indices  # by target
    lowest: Indices  # by slot of the tree, the lowest label under it


@variant(wanting_node, Bordering)
def _above_node(task: Bordering, tile: int, slot: int, bench: Bench) -> int:
    return int(bits(load(task.found, tile * LANES, LANES) > task.lowest[slot]))


@variant(wanting_row, Bordering)
def _above_row(task: Bordering, tile: int, j: int, bench: Bench) -> int:
    return int(bits(load(task.found, tile * LANES, LANES) > task.labels[j]))


@variant(accept, Bordering)
def _lower(task: Bordering, tile: int, j: int, is_neighbor: Vector, bench: Bench) -> None:
    found = load(task.found, tile * LANES, LANES)
    store(task.found, tile * LANES, where(is_neighbor, minimum(found, task.labels[j]), found))


class Borders:
    """For `cores` that have these `labels`."""

    def __init__(self, cores: Targets, labels: Indices) -> None:
        self._cores, self._labels, level = cores, labels, labels
        self._lowest = np.zeros(len(cores.tree.middles) * LANES, np.uint32)
        for first in cores.tree.firsts[1:]:
            level = np.minimum.reduceat(level, np.arange(0, len(level), LANES))
            self._lowest[first * LANES :][: len(level)] = level

    def lowest_labels(self, walker: Walker, queries: Queries) -> Array:
        """-1 for a query with no core row around it."""
        n = len(queries.ids)
        task = Bordering(np.full(round_up(n, LANES), _NOISE), self._labels, self._lowest)
        task.found[n:] = 0
        walker.walk(lambda _: task, queries, self._cores, Scope())
        return np.where(task.found[:n] == _NOISE, -1, task.found[:n].view(np.int32))

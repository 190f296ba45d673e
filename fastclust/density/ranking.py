"""The k-th least value from each row, with a ball that shrinks as nearer rows are found."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.density.embedding import Embedding, Targets
from fastclust.density.reach import Reach
from fastclust.density.tasks import Ball, Bench, begin, confirm, set_outer, wanting_node
from fastclust.density.walk import Scope, Walker
from fastclust.runtime.arrays import Doubles, Floats, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, variant
from fastclust.runtime.pool import PerWorker
from fastclust.runtime.simd import bits, load


class Ranking(NamedTuple):
    values: Doubles  # by query, padded with 0: the top of its heap
    heaps: Doubles  # (LANES, k), each with its greatest first
    radii: Floats  # (LANES,)
    reach: Reach  # in the embedding's units


@variant(begin, Ranking)
def _clear(task: Ranking, tile: int, bench: Bench) -> None:
    for lane in range(LANES):
        task.radii[lane] = np.inf if task.values[tile * LANES + lane] else -1
        for at in range(task.heaps.shape[1]):
            task.heaps[lane, at] = np.inf


@variant(wanting_node, Ranking)
def _not_yet_nil(task: Ranking, tile: int, slot: int, bench: Bench) -> int:
    return int(bits(load(task.values, tile * LANES, LANES) > 0))


@inline
def _replace_greatest(heap: Doubles, value: float) -> None:
    at, child = 0, 1
    while child < heap.shape[0]:
        child += child + 1 < heap.shape[0] and heap[child + 1] > heap[child]
        if heap[child] <= value:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = value


@variant(confirm, Ranking)
def _keep(
    task: Ranking, tile: int, lane: int, value: float, ball: Ball, targets: Targets, bench: Bench
) -> bool:
    if value < task.heaps[lane, 0]:
        _replace_greatest(task.heaps[lane], value)
        greatest = task.values[tile * LANES + lane] = task.heaps[lane, 0]
        if greatest < np.inf:
            length = math.sqrt(greatest) if task.reach.takes_root else greatest
            task.radii[lane] = length * task.reach.outer + task.reach.floor
            set_outer(load(task.radii, 0, LANES), targets, bench)
    return False


def kth_values(embedding: Embedding, walker: Walker, reach: Reach, unit: float, k: int) -> Doubles:
    """In the items' own order. The walker's ball must hold everything, and be sure of nothing."""
    n = len(embedding.order)
    targets, values = embedding.targets(np.arange(n)), np.zeros(round_up(n, LANES))
    values[:n], reach = np.inf, reach._replace(outer=reach.outer / unit, floor=reach.floor / unit)
    tasks = PerWorker(
        lambda: Ranking(values, np.empty((LANES, k)), np.empty(LANES, np.float32), reach)
    )
    walker.walk(tasks.__getitem__, embedding.themselves(targets), targets, Scope(), wanted=k)
    out = np.empty(n)
    out[targets.ids] = values[:n]
    return out

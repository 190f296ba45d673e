"""What a walk asks of its task, and the scratch space that they share.

A task is a named tuple with a variant of each of the generic functions here that it needs.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust.density.embedding import Targets
from fastclust.geometry.frame import highest_score, tolerance
from fastclust.geometry.quantized import Packing, new_packing
from fastclust.geometry.tree import Tree
from fastclust.runtime.arrays import Array, Floats, Indices, aligned_zeros
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import generic, inline
from fastclust.runtime.simd import Vector, load, minimum, store, where
from fastclust.sources.rows import COLUMNS

EVERY_LANE = -1
_BOX_ROUNDING = np.float32(1 + 2.0**-18)
NORMS, INNER, OUTER, REACH = range(4)


class Ball(NamedTuple):
    """A neighbour's value is at most `limit`. The radii are in the embedding's units."""

    limit: float
    inner: float
    outer: float


class Bench(NamedTuple):
    ids: Indices  # (LANES,)
    tile: Floats  # (width, LANES)
    scores: Floats  # (LANES, LANES)
    limits: Floats  # by lane: |y|**2, the scores of the two balls, and the squared reach to a box
    box: Floats  # (2, COLUMNS), the tile's corners
    stack: Array  # of heights and nodes
    keys: Indices  # (LANES,), for the task
    packing: Packing  # the tile's rows in 16 bits
    words: Floats  # and transposed


def new_bench(width: int, heights: int) -> Bench:
    tile, scores, limits = (aligned_zeros((rows, LANES), np.float32) for rows in (width, LANES, 4))
    box, stack = np.zeros((2, COLUMNS), np.float32), np.zeros((LANES * heights, 2), np.int64)
    ids, keys = np.zeros((2, LANES), np.uint32)
    words = aligned_zeros((width, LANES), np.float32)
    return Bench(ids, tile, scores, limits, box, stack, keys, new_packing(LANES, width), words)


@generic
def begin(task: Any, tile: int, bench: Bench) -> None:
    """Take up the queries of `tile`."""


@generic
def wanting_node(task: Any, tile: int, slot: int, bench: Bench) -> int:
    """The lanes that may gain from the node in this `slot` of the tree."""
    return EVERY_LANE


@generic
def wanting_row(task: Any, tile: int, j: int, bench: Bench) -> int:
    return EVERY_LANE


@generic
def confirm(
    task: Any, tile: int, lane: int, value: float, ball: Ball, targets: Targets, bench: Bench
) -> bool:
    """Whether a pair with this value, by the definition, is to be accepted."""
    return value <= ball.limit


@generic
def accept(task: Any, tile: int, j: int, is_neighbor: Vector, bench: Bench) -> None:
    """Target `j` is a neighbour of these lanes, and perhaps of others that did not want it."""


@generic
def accept_tile(
    task: Any, tile: int, node: int, inner: Vector, outer: Vector, bench: Bench
) -> bool:
    """Take the scores of a whole tile of targets without a branch, if that can be done."""
    return False


@inline
def least_scores(bench: Bench) -> Vector:
    least = load(bench.scores, (0, 0), LANES)
    for row in range(1, LANES):
        least = minimum(load(bench.scores, (row, 0), LANES), least)
    return least


@inline
def slot_of(tree: Tree, height: int, node: int) -> int:
    return int(tree.firsts[height + 1] * LANES + node)


@inline
def set_outer(radius: Vector, targets: Targets, bench: Bench) -> None:
    """A lane whose radius is negative meets nothing."""
    within = tolerance(targets.slack, load(bench.limits, (NORMS, 0), LANES))
    reach = (radius + within[2]) * _BOX_ROUNDING
    store(bench.limits, (OUTER, 0), where(radius >= 0, highest_score(radius, within), -np.inf))
    store(bench.limits, (REACH, 0), where(radius >= 0, reach * reach, -np.inf))

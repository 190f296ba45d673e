"""Joining core rows that are neighbours, in one forest that all threads share.

Rings are done in turn, from the innermost. Between them, a node whose rows are all joined is
marked, so that later rings can skip it whole. Dense data then takes linear time.
"""

from typing import NamedTuple

import numpy as np

from fastclust.density.embedding import Embedding, Targets, tight_rings
from fastclust.density.tasks import (
    EVERY_LANE,
    Bench,
    accept,
    accept_tile,
    begin,
    least_scores,
    slot_of,
    wanting_node,
    wanting_row,
)
from fastclust.density.walk import Scope, Walker
from fastclust.geometry.tree import Tree
from fastclust.runtime.arrays import Array, Indices
from fastclust.runtime.atomic import read_shared, replace_if, write_shared
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, kernel, variant
from fastclust.runtime.simd import Vector, bits, full, load, maximum, minimum, pop_bit, store, where
from fastclust.sources.rows import COLUMNS

_TURNS = 4
_DIVIDED = np.uint32(2**31 - 1)


class Forest(NamedTuple):
    parents: Indices  # by target; never above the row itself
    members: Indices  # by slot of the tree: one row, if all of that node's are joined
    tree: Tree


@inline
def _root(parents: Indices, row: int | np.uint32) -> np.uint32:
    """It halves the path. A row that has a parent never becomes a root, so no race can harm."""
    at = np.uint32(row)
    parent = read_shared(parents, at)
    while True:
        above = read_shared(parents, parent)
        if above == parent:
            return np.uint32(parent)
        write_shared(parents, at, above)
        at, parent = above, read_shared(parents, above)


@inline
def _join(parents: Indices, a: np.uint32, b: np.uint32) -> np.uint32:
    while True:
        a, b = _root(parents, a), _root(parents, b)
        low, high = minimum(a, b), maximum(a, b)
        if low == high or replace_if(parents, high, high, low):
            return np.uint32(low)


@variant(begin, Forest)
def _find_roots(task: Forest, tile: int, bench: Bench) -> None:
    member = task.members[slot_of(task.tree, 0, tile)]
    if member != _DIVIDED:
        store(bench.keys, 0, full(_root(task.parents, member), LANES, 1))
        return
    for lane in range(LANES):
        bench.keys[lane] = _root(
            task.parents, minimum(tile * LANES + lane, task.parents.shape[0] - 1)
        )


@variant(wanting_node, Forest)
def _apart_from_node(task: Forest, tile: int, slot: int, bench: Bench) -> int:
    if task.members[slot] == _DIVIDED:
        return EVERY_LANE
    return int(bits(load(bench.keys, 0, LANES) != _root(task.parents, task.members[slot])))


@variant(wanting_row, Forest)
def _apart_from_row(task: Forest, tile: int, j: int, bench: Bench) -> int:
    return int(bits(load(bench.keys, 0, LANES) != _root(task.parents, j)))


@variant(accept, Forest)
def _link(task: Forest, tile: int, j: int, is_neighbor: Vector, bench: Bench) -> None:
    keys, root = load(bench.keys, 0, LANES), _root(task.parents, j)
    while bits(is_neighbor & (keys != root)):
        key = bench.keys[pop_bit(bits(is_neighbor & (keys != root)))[0]]
        joined = _join(task.parents, key, root)
        keys, root = where((keys == key) | (keys == root), joined, keys), joined
        store(bench.keys, 0, keys)


@variant(accept_tile, Forest)
def _link_tile(
    task: Forest, tile: int, node: int, inner: Vector, outer: Vector, bench: Bench
) -> bool:
    """A tile that is joined within counts as its nearest row."""
    if task.members[slot_of(task.tree, 0, node)] == _DIVIDED:
        return False
    least = least_scores(bench)
    accept(task, tile, node * LANES, least <= inner, bench)
    return not bits(least <= outer) & wanting_row(task, tile, node * LANES, bench)


@kernel
def _mark_joined(forest: Forest, heights: int) -> None:
    parents, members, tree = forest
    for height in range(heights):
        below = tree.sizes[height - 1] if height else parents.shape[0]
        for node in range(tree.sizes[height]):
            if members[slot_of(tree, height, node)] != _DIVIDED:
                continue
            shared = _DIVIDED
            for child in range(node * LANES, minimum((node + 1) * LANES, below)):
                member = members[slot_of(tree, height - 1, child)] if height else np.uint32(child)
                root = _DIVIDED if member == _DIVIDED else _root(parents, member)
                shared = root if child == node * LANES or root == shared else _DIVIDED
                if shared == _DIVIDED:
                    break
            members[slot_of(tree, height, node)] = shared


@kernel
def _find_firsts(parents: Indices, ids: Indices, firsts: Indices) -> None:
    """Point each row at its root, and give each root the lowest id under it."""
    for at in range(parents.shape[0]):
        root = parents[at] = parents[parents[at]]
        firsts[root] = minimum(ids[at], firsts[root])


def link(embedding: Embedding, walker: Walker, cores: Targets) -> Array:
    """Each core row's cluster. They are numbered by their first rows."""
    n, tree = len(cores.ids), cores.tree
    rings, queries = tight_rings(cores, walker.ball.inner), embedding.themselves(cores)
    parents = np.arange(len(rings) * LANES, dtype=np.uint32)
    if rings.any():  # All rows of a tight box are joined from the start, under its first.
        parents &= (-(LANES ** rings.astype(np.int64))).astype(np.uint32).repeat(LANES)
    forest = Forest(parents[:n], np.full(len(tree.middles) * LANES, _DIVIDED), tree)
    for ring in range(len(tree.sizes)):
        # Where boxes rule little out, the first tiles' links spare the later ones most pairs.
        turns = _TURNS if ring > 1 and cores.narrow.shape[1] > COLUMNS else 1
        for turn in range(turns):
            _mark_joined(forest, ring)
            is_due = (rings <= ring) & (np.arange(len(rings)) % turns == turn)
            walker.walk(lambda _: forest, queries, cores, Scope((ring, ring + 1), True), is_due)
    firsts = np.full(n, _DIVIDED)
    _find_firsts(forest.parents, cores.ids, firsts)
    roots = np.flatnonzero(firsts != _DIVIDED)
    firsts[roots[firsts[roots].argsort()]] = np.arange(len(roots))
    return firsts.take(forest.parents)

"""Boxes over rows in spatial order (the filtering algorithm, Kanungo et al. 2002).

On the way down the tree, a box drops each centre that another beats everywhere inside it. A
box that is left with the one centre it had before is skipped, with all of its rows.
"""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import BATCH, Centers
from fastclust.geometry.doubts import settle
from fastclust.geometry.frame import Frame, rival_limit, tolerance
from fastclust.geometry.labeling import Labeling, Work, relabel_tile
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import Bench, new_bench, pack, score_tile, squared_norms, two_lowest
from fastclust.geometry.tree import Tree
from fastclust.kmeans.filters.base import Chunks, Filter
from fastclust.runtime.arrays import Array, Doubles, Floats, Indices
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    Vector,
    bits,
    full,
    iota,
    load,
    minimum,
    muladd,
    pop_bit,
    store,
    where,
)
from fastclust.runtime.simd.lists import append_eight
from fastclust.sources.rows import Rows

# Over a box with middle m and half-widths h, the least of |y - c|**2 - |y - a|**2 is
#     S(c) - S(a) - 2 * sum(h * |c - a|),   where S is the score at m.
# No distance involved exceeds f, where f**2 = 2 * (S(c) + |h|**2). Narrowing changes each by
# at most r = rounding * (|m| + |h|) + underflow, plus a share of f. So the true difference is
# lower by at most 4rf <= e * f**2 / 2 + 8 * r**2 / e for any e, plus that share and the
# rounding of the sums, which for any d are below e * f**2 / 2 when e is this:
_MARGIN = np.float32(2.0**-9)
_RUN = 8  # listed centres that `append_eight` sifts at once
_LANE_BITS = LANES.bit_length() - 1


class Path(NamedTuple):
    """One worker's way down the tree, with an entry for each level."""

    nodes: Array
    pending: Array  # the children still to visit, as bits
    counts: Array
    listed: Indices  # (levels, k + _RUN), the centres that some child keeps
    keepers: Array  # (levels, k + _RUN), the children that keep each of them, as bits


@inline
def _narrow(
    halves: Floats,
    centers: Centers,
    norms: Vector,
    best: Vector,
    nearest: Vector,
    bench: Bench,
    listed: Indices,
    keepers: Array,
    count: int,
) -> tuple[int, Vector]:
    """Keep the listed centres that may own a point of some child, whose middles were scored.

    Returns their number, and for each child its only centre, or k if it has several.
    """
    d, slack = halves.shape[0], centers.slack
    store(bench.ids, 0, nearest)
    for column in range(d):
        for lane in range(LANES):
            bench.tile[column, lane] = centers.narrow[bench.ids[lane], column]
    sizes = squared_norms(halves, d)
    blur = (norms + sizes) * slack.rounding * slack.rounding + slack.underflow * slack.underflow
    limit = best + sizes * (2 * _MARGIN) + blur * (32 / _MARGIN)
    kept, rivals = 0, full(np.uint32(0), LANES, 1)
    for at in range(count):
        j, swing = listed[at], full(np.float32(0), LANES, 1)
        for column in range(d):
            apart = abs(load(bench.tile, (column, 0), LANES) - centers.narrow[j, column])
            swing = muladd(apart, load(halves, (column, 0), LANES), swing)
        alive = load(bench.scores, (at, 0), LANES) * (1 - 2 * _MARGIN) <= muladd(swing, 2, limit)
        rivals = where(alive, rivals + 1, rivals)
        listed[np.uint32(kept)], keepers[np.uint32(kept)] = j, bits(alive)
        kept += bits(alive) != 0
    return kept, where(rivals == 1, nearest, centers.k)


@inline
def _stirred(path: Path, moving: Array, labels: Indices) -> int:
    """The pending tiles in which some centre, kept now or owning a row, has moved."""
    stirred = 0
    for at in range(path.counts[1]):
        stirred |= path.keepers[1, at] * moving[path.listed[1, at]]
    calm = path.pending[1] & ~stirred
    while calm:
        lane, calm = pop_bit(calm)
        first, any_moved = np.uint32((path.nodes[1] * LANES + lane) * LANES), 0
        for row in range(LANES):
            any_moved |= moving[labels[first + row]]
        stirred |= any_moved << lane
    return int(path.pending[1] & stirred)


@inline
def _enter_next_child(path: Path, level: int, k: int) -> None:
    lane, path.pending[level] = pop_bit(path.pending[level])
    listed, count, above = path.listed[level - 1], 0, path.counts[level]
    for at in range(0, above, _RUN):
        kept = bits(load(path.keepers, (level, at), _RUN) >> lane & 1 != 0) & bits(
            iota(_RUN) < above - at
        )
        count = append_eight(listed, count, at, kept)
    for at in range(count):
        listed[at] = path.listed[level, listed[at]]
    store(path.listed, (level - 1, count), full(np.uint32(k), BATCH, 1))
    path.nodes[level - 1], path.counts[level - 1] = path.nodes[level] * LANES + lane, count


@kernel
def _descend(
    rows: Rows,
    frame: Frame,
    tree: Tree,
    centers: Centers,
    moving: Array,
    owners: Indices,
    bench: Bench,
    path: Path,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    """Label the rows under nodes `start:stop` of the level below the top.

    `owners` has each box's last only centre. Chunks share the top level, so it keeps none.
    """
    (n, d), k, top = rows.values.shape, centers.k, path.nodes.shape[0] - 1
    first_entry, moved, scored, rechecked = start << (top * _LANE_BITS), 0, 0, 0
    for root in range(start >> _LANE_BITS, (stop + LANES - 1) >> _LANE_BITS):
        level, path.nodes[top], path.counts[top] = top, root, k
        for at in range(k + BATCH):
            path.listed[top, at] = centers.everyone[at]
        while True:
            node, listed, count = path.nodes[level], path.listed[level], path.counts[level]
            box = tree.firsts[level] + node
            if level:
                for column in range(d):
                    store(bench.tile, (column, 0), load(tree.middles, (box, column, 0), LANES))
            else:
                store(bench.ids, 0, minimum(iota(LANES) + node * LANES, n - 1))
                pack(rows, bench.ids, frame, bench.tile)
            norms = squared_norms(bench.tile, d)
            score_tile(bench.tile, d, norms, centers, listed, count, bench.scores)
            best, second, nearest = two_lowest(bench.scores, listed, count)
            scored += count * LANES
            if level:
                path.counts[level], owner = _narrow(
                    tree.halves[box],
                    centers,
                    norms,
                    best,
                    nearest,
                    bench,
                    listed,
                    path.keepers[level],
                    count,
                )
                children = iota(LANES) + node * LANES
                if level == top:
                    path.pending[level] = bits((children >= start) & (children < stop))
                else:
                    unsettled = (owner == k) | (owner != load(owners, (box, 0), LANES))
                    path.pending[level] = bits(unsettled & (children < tree.sizes[level - 1]))
                    store(owners, (box, 0), owner)
                if level == 1:
                    path.pending[1] = _stirred(path, moving, labeling.labels)
            else:
                limit = rival_limit(best, tolerance(centers.slack, norms))
                nearest, pairs = settle(rows, centers, listed, count, limit, second, nearest, bench)
                moved += relabel_tile(labeling, bench.ids, nearest, first_entry + moved)
                rechecked += pairs
            while level <= top and not path.pending[level]:
                level += 1
            if level > top:
                break
            _enter_next_child(path, level, k)
            level -= 1
    return moved, scored, rechecked


class Boxes(Filter):
    """For rows in spatial order, and centres that are scored by differences."""

    name = "boxes"

    def __init__(self, space: Space, start: Doubles) -> None:
        super().__init__(space, start)
        self._tree, k = space.tree, len(start)
        levels = len(self._tree.sizes)
        self._owners = np.full((len(self._tree.middles), LANES), k, np.uint32)
        self._scratch = PerWorker(
            lambda: (
                new_bench(space.points, k),
                Path(
                    np.zeros(levels, np.int64),
                    np.zeros(levels, np.int64),
                    np.zeros(levels, np.int64),
                    np.zeros((levels, k + _RUN), np.uint32),
                    np.zeros((levels, k + _RUN), np.int64),
                ),
            )
        )

    def cost(self) -> float:
        pairs = self.share * self.k  # for each row
        return self.n * (min(pairs, 6) + pairs * (self.d + 3) / 60 if self.passes else 20)

    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        rows_in_node = LANES ** (len(self._tree.sizes) - 1)
        moving = shifts > (0 if self.passes else -1)

        def task(start: int, stop: int, worker: int) -> tuple[int, Work]:
            work = _descend(
                self.rows,
                self.frame,
                self._tree,
                centers,
                moving,
                self._owners,
                *self._scratch[worker],
                labeling,
                start,
                stop,
            )
            return start * rows_in_node, work

        return spread(task, int(self._tree.sizes[-2]), self.cost())

"""A tile of queries meets the targets within its reach, from its own place outwards.

Boxes rule out nodes, and float32 scores rule pairs out or in. The definition decides the rest.
What is done with a neighbour, and which are still wanted, is up to one of the `tasks`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust.density.embedding import Queries, Targets
from fastclust.density.tasks import (
    EVERY_LANE,
    INNER,
    NORMS,
    OUTER,
    REACH,
    Ball,
    Bench,
    accept,
    accept_tile,
    begin,
    confirm,
    least_scores,
    new_bench,
    set_outer,
    slot_of,
    wanting_node,
    wanting_row,
)
from fastclust.geometry.dissimilarity.formulas import Formula
from fastclust.geometry.dissimilarity.pairs import pair_value
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.geometry.frame import lowest_score, tolerance
from fastclust.geometry.quantized import quantize_row
from fastclust.geometry.tiles import pack, score_tile, squared_norms
from fastclust.geometry.tree import Tree
from fastclust.geometry.words import Codes, load_words, score_words
from fastclust.runtime.arrays import Array
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import generic, inline, kernel, variant
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    bits,
    full,
    iota,
    least_lane,
    load,
    maximum,
    minimum,
    muladd,
    pop_bit,
    store,
    where,
)
from fastclust.sources.rows import Rows

NO_LIMIT = 2**62
_SHIFT = LANES.bit_length() - 1


class Scope(NamedTuple):
    """Ring 0 is the home tile, ring 1 the rest of its parent, and so on outwards."""

    rings: tuple[int, int] = (0, 32)
    mirrors: bool = False  # Then the queries are the targets, and meet only later tiles.
    budget: int = NO_LIMIT  # of tiles to score


@generic
def _load_words(codes: Codes | None, queries: Queries, bench: Bench) -> None:
    """Float32 scores need none."""


@variant(_load_words, Codes)
def _quantize_queries(codes: Codes, queries: Queries, bench: Bench) -> None:
    for lane in range(LANES):
        quantize_row(
            queries.rows, bench.ids[lane], queries.frame, codes.margin, bench.packing, lane
        )
    load_words(bench.packing.rows, bench.packing.lanes, bench.words, None)


@inline
def _load_tile(queries: Queries, tile: int, ball: Ball, targets: Targets, bench: Bench) -> None:
    store(bench.ids, 0, iota(LANES) + tile * LANES)
    pack(queries.rows, bench.ids, queries.frame, bench.tile)
    _load_words(targets.codes, queries, bench)
    is_real = iota(LANES) < queries.ids.shape[0] - tile * LANES
    norms = squared_norms(bench.tile, targets.narrow.shape[1])
    inner = lowest_score(full(np.float32(ball.inner), LANES, 1), tolerance(targets.slack, norms))
    store(bench.limits, (NORMS, 0), norms)
    store(bench.limits, (INNER, 0), where(is_real, inner, -np.inf))
    set_outer(where(is_real, np.float32(ball.outer), np.float32(-1)), targets, bench)
    for column in range(targets.tree.middles.shape[1]):
        y = load(bench.tile, (column, 0), LANES)
        bench.box[0, column], bench.box[1, column] = least_lane(y), -least_lane(-y)


@inline
def _push(tree: Tree, height: int, parent: int, wanted: int, depth: int, bench: Bench) -> int:
    """Stack the `wanted` children of `parent`, at this `height`, whose boxes are within reach."""
    at, squares = tree.firsts[height + 1] + parent, full(np.float32(0), LANES, 1)
    for column in range(tree.middles.shape[1]):
        middles = load(tree.middles, (at, column, 0), LANES)
        offsets = maximum(bench.box[0, column] - middles, middles - bench.box[1, column])
        gaps = maximum(offsets - load(tree.halves, (at, column, 0), LANES), 0)
        squares = muladd(gaps, gaps, squares)
    farthest = -least_lane(-load(bench.limits, (REACH, 0), LANES))
    near = wanted & bits(
        (squares <= farthest) & (iota(LANES) < tree.sizes[height] - parent * LANES)
    )
    while near:
        lane, near = pop_bit(near)
        bench.stack[depth, 0], bench.stack[depth, 1] = height, parent * LANES + lane
        depth += 1
    return depth


@inline
def _lanes_near(tree: Tree, slot: int, bench: Bench) -> int:
    at, lane, squares = slot >> _SHIFT, slot & LANES - 1, full(np.float32(0), LANES, 1)
    for column in range(tree.middles.shape[1]):
        offsets = abs(load(bench.tile, (column, 0), LANES) - tree.middles[at, column, lane])
        gaps = maximum(offsets - tree.halves[at, column, lane], 0)
        squares = muladd(gaps, gaps, squares)
    return int(bits(squares <= load(bench.limits, (REACH, 0), LANES)))


@generic
def _fill_scores(codes: Codes | None, targets: Targets, bench: Bench) -> None:
    norms = load(bench.limits, (NORMS, 0), LANES)
    score_tile(bench.tile, targets.narrow.shape[1], norms, targets, bench.ids, LANES, bench.scores)


@variant(_fill_scores, Codes)
def _fill_from_words(codes: Codes, targets: Targets, bench: Bench) -> None:
    own = bench.packing.rows
    terms = load(own.steps, 0, LANES), load(own.squares, 0, LANES), full(np.uint32(0), LANES, 1)
    score_words(codes, bench.words, terms, bench.ids, LANES, bench.scores)


@inline
def _score(targets: Targets, node: int, bench: Bench) -> bool:
    """Say if any pair may be within reach."""
    store(bench.ids, 0, iota(LANES) + node * LANES)
    _fill_scores(targets.codes, targets, bench)
    return bool(bits(least_scores(bench) <= load(bench.limits, (OUTER, 0), LANES)))


@inline
def _meet(
    task: Any,
    exact: Any,
    ball: Ball,
    queries: Queries,
    tile: int,
    targets: Targets,
    node: int,
    bench: Bench,
) -> None:
    formula, rows, others = exact
    inner = load(bench.limits, (INNER, 0), LANES)
    if accept_tile(task, tile, node, inner, load(bench.limits, (OUTER, 0), LANES), bench):
        return
    for row in range(minimum(targets.ids.shape[0] - node * LANES, LANES)):
        j, scores = node * LANES + row, load(bench.scores, (row, 0), LANES)
        near = bits(scores <= load(bench.limits, (OUTER, 0), LANES))
        if not near:
            continue
        near &= wanting_row(task, tile, j, bench)
        doubtful = near & ~bits(scores <= inner)
        while doubtful:
            lane, doubtful = pop_bit(doubtful)
            value = pair_value(
                rows, queries.ids[tile * LANES + lane], others, targets.ids[j], formula
            )
            if confirm(task, tile, lane, value, ball, targets, bench):
                bench.scores[row, lane] = -np.inf
        if near:
            accept(task, tile, j, load(bench.scores, (row, 0), LANES) <= inner, bench)


@kernel
def _walk(
    task: tuple[Any, ...],
    formula: Formula,
    rows: Rows,
    others: Rows,
    ball: Ball,
    queries: Queries,
    targets: Targets,
    scope: Scope,
    bench: Bench,
    is_open: Array,
    start: int,
    stop: int,
) -> None:
    """Walk from the tiles that are open. They stay so only if they use up the budget."""
    tree = targets.tree
    for tile in range(start, stop):
        if not is_open[tile]:
            continue
        _load_tile(queries, tile, ball, targets, bench)
        begin(task, tile, bench)
        budget, home = scope.budget, np.int64(queries.homes[tile])
        for ring in range(scope.rings[0], minimum(scope.rings[1], tree.sizes.shape[0])):
            height = maximum(ring - 1, 0)
            ancestor = home >> _SHIFT * height
            own = 1 << (ancestor & LANES - 1)
            wanted = own if ring == 0 else -own << 1 if scope.mirrors else ~own
            depth = _push(tree, height, ancestor >> _SHIFT, wanted, 0, bench)
            while depth and budget:
                depth -= 1
                height, node = bench.stack[depth, 0], bench.stack[depth, 1]
                slot = slot_of(tree, height, node)
                lanes = wanting_node(task, tile, slot, bench)
                if not (lanes and lanes & _lanes_near(tree, slot, bench)):
                    continue
                if height:
                    depth = _push(tree, height - 1, node, EVERY_LANE, depth, bench)
                    continue
                budget -= 1
                if _score(targets, node, bench):
                    _meet(task, (formula, rows, others), ball, queries, tile, targets, node, bench)
        is_open[tile] = budget == 0


class Walker:
    """Walks from `items`, to `others` under the same metric."""

    def __init__(self, items: Vectors, others: Vectors, ball: Ball) -> None:
        self._exact, self.ball = (items.formula, items.points.rows, others.points.rows), ball

    def walk(
        self,
        task_for: Callable[[int], Any],
        queries: Queries,
        targets: Targets,
        scope: Scope,
        is_due: Array | None = None,
        wanted: float = 0,
    ) -> Array:
        """Return a mask of the tiles that used up their budget.

        `task_for` is given the worker, and `wanted` is how many neighbours a query looks for.
        """
        tiles, tree, d = len(queries.homes), targets.tree, targets.narrow.shape[1]
        is_cut_short = np.ones(tiles, bool) if is_due is None else is_due.copy()
        benches = PerWorker(lambda: new_bench(len(queries.frame.scale), len(tree.sizes)))
        # The work is not known beforehand. Taking it to be large keeps chunks short for Ctrl-C.
        around = 4.0 ** min(d, 20) + 4 * wanted / LANES
        met = min(tree.sizes[0], LANES ** (scope.rings[1] - 1), around, scope.budget)
        spread(
            lambda start, stop, worker: _walk(
                task_for(worker),
                *self._exact,
                self.ball,
                queries,
                targets,
                scope,
                benches[worker],
                is_cut_short,
                start,
                stop,
            ),
            tiles,
            np.count_nonzero(is_cut_short) * (200 + met * 8 * (d + 8) * LANES / 16),
        )
        return is_cut_short

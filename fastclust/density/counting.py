"""The weight around each row, counted only until there is enough."""

from typing import NamedTuple

import numpy as np

from fastclust.density.embedding import Embedding, Queries, Targets, tight_rings
from fastclust.density.tasks import (
    EVERY_LANE,
    Bench,
    accept,
    accept_tile,
    wanting_node,
    wanting_row,
)
from fastclust.density.walk import Scope, Walker
from fastclust.runtime.arrays import Array, Doubles, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, variant
from fastclust.runtime.pool import PerWorker
from fastclust.runtime.simd import Vector, accumulate, bits, full, load, sum_lanes, where
from fastclust.sources.rows import COLUMNS

_LEAST_BUDGET, _BUDGET_SHARE = 64, 1 / 24  # of the tiles, for the first attempt
_TRIAL_STEP, _HOPELESS = 16, 0.6  # one tile in so many, and the share of their rows left open


class Counting(NamedTuple):
    totals: Doubles  # by query, padded with infinity
    weights: Doubles  # by target, padded; empty if each weighs 1
    size: int  # of the targets
    enough: float
    mirrors: bool


@inline
def _weight(task: Counting, j: int) -> float:
    return float(task.weights[j]) if task.weights.shape[0] else 1.0 * (j < task.size)


@variant(wanting_node, Counting)
def _short_of_enough(task: Counting, tile: int, slot: int, bench: Bench) -> int:
    return (
        EVERY_LANE
        if task.mirrors
        else int(bits(load(task.totals, tile * LANES, LANES) < task.enough))
    )


@variant(wanting_row, Counting)
def _either_is_short(task: Counting, tile: int, j: int, bench: Bench) -> int:
    if task.mirrors and task.totals[j] < task.enough:
        return EVERY_LANE
    return int(bits(load(task.totals, tile * LANES, LANES) < task.enough))


@variant(accept, Counting)
def _count(task: Counting, tile: int, j: int, is_neighbor: Vector, bench: Bench) -> None:
    accumulate(task.totals, tile * LANES, where(is_neighbor, _weight(task, j), 0.0))
    if task.mirrors and j >= (tile + 1) * LANES:
        own = (
            load(task.weights, tile * LANES, LANES)
            if task.weights.shape[0]
            else full(1.0, LANES, 1)
        )
        task.totals[j] += sum_lanes(where(is_neighbor, own, 0.0))


@variant(accept_tile, Counting)
def _count_tile(
    task: Counting, tile: int, node: int, inner: Vector, outer: Vector, bench: Bench
) -> bool:
    if task.mirrors:
        return False
    sure, doubtful = full(0.0, LANES, 1), inner != inner
    for row in range(LANES):
        scores = load(bench.scores, (row, 0), LANES)
        sure += where(scores <= inner, _weight(task, node * LANES + row), 0.0)
        doubtful |= (scores > inner) & (scores <= outer)
    if not bits(doubtful):
        accumulate(task.totals, tile * LANES, sure)
    return not bits(doubtful)


def _zeros(n: int, filler: float) -> Doubles:
    zeros = np.zeros(round_up(n, LANES))
    zeros[n:] = filler
    return zeros


def _holds_enough(targets: Targets, inner: float, enough: float) -> Array:
    """A mask of the whole tiles that lie in a tight box of at least `enough` rows."""
    rings = tight_rings(targets, inner)
    sizes = LANES ** rings.astype(np.int64)
    firsts = np.arange(len(rings)) * LANES & -sizes
    is_whole = np.arange(1, len(rings) + 1) * LANES <= len(targets.ids)
    return np.asarray(
        is_whole & (rings > 0) & (np.minimum(sizes, len(targets.ids) - firsts) >= enough)
    )


class Counter:
    """Weights must be whole numbers, so that no order can change their sum."""

    def __init__(
        self, embedding: Embedding, walker: Walker, weights: Doubles | None, enough: float
    ) -> None:
        self._embedding = embedding
        self._walker = walker
        self._weights = weights
        self._enough = enough

    def _count(
        self, queries: Queries, targets: Targets, scope: Scope, is_due: Array | None = None
    ) -> tuple[Doubles, Array]:
        """The padded totals, and a mask of the tiles that used up their budget."""
        n, size, weights = len(queries.ids), len(targets.ids), np.empty(0)
        if self._weights is not None:
            weights = np.pad(self._weights[targets.ids], (0, -size % LANES))
        tasks = PerWorker(
            lambda: Counting(_zeros(n, np.inf), weights, size, self._enough, scope.mirrors)
        )
        totals, wanted = tasks[0].totals, self._enough / (weights.mean() if len(weights) else 1)
        # A mirrored pair adds to a row of another tile, so each worker needs its own totals.
        is_cut_short = self._walker.walk(
            lambda worker: tasks[worker * scope.mirrors], queries, targets, scope, is_due, wanted
        )
        for worker in tasks.keys() - {0}:
            totals += tasks[worker].totals
        return totals, is_cut_short

    def _count_together(self, places: Array, rest: Array) -> Doubles:
        """Among themselves, with each pair scored once; and then, while short, among the `rest`."""
        embedding = self._embedding
        targets = embedding.targets(places)
        totals = self._count(embedding.themselves(targets), targets, Scope(mirrors=True))[0][
            : len(places)
        ]
        short = np.flatnonzero(totals < self._enough)
        if len(short) and len(rest):
            queries = embedding.queries(places[short], rest)
            totals[short] += self._count(queries, embedding.targets(rest), Scope())[0][: len(short)]
        return totals

    def _search_alone(self, everyone: Targets, is_due: Array) -> tuple[Doubles, Array]:
        """The totals after each due tile has searched within a budget, and a mask of open rows."""
        scope = Scope(budget=max(_LEAST_BUDGET, int(len(is_due) * _BUDGET_SHARE)))
        totals, is_cut_short = self._count(
            self._embedding.themselves(everyone), everyone, scope, is_due
        )
        n = len(everyone.ids)
        return totals[:n], (is_cut_short.repeat(LANES) & (totals < self._enough))[:n]

    def _is_hopeless(self, everyone: Targets, is_due: Array) -> bool:
        """Whether a trial leaves so many rows open that all had better be counted together."""
        if everyone.narrow.shape[1] <= COLUMNS or len(is_due) <= _LEAST_BUDGET:
            return False
        is_tried = is_due & (np.arange(len(is_due)) % _TRIAL_STEP == _TRIAL_STEP // 2)
        is_open = self._search_alone(everyone, is_tried)[1]
        return bool(is_open.sum() > _HOPELESS * LANES * is_tried.sum())

    def totals(self) -> Doubles:
        """The weight around each row, or at least enough; 0 for a row without weight.

        Each tile first searches by itself, which ends early where rows are dense.
        """
        embedding, weights, enough = self._embedding, self._weights, self._enough
        n = len(embedding.order)
        places = None if weights is None else np.flatnonzero(weights[embedding.order])
        everyone = embedding.everyone if places is None else embedding.targets(places)
        is_dense = _holds_enough(everyone, self._walker.ball.inner, enough) & (weights is None)
        if self._is_hopeless(everyone, ~is_dense):
            totals, is_open = np.zeros(len(everyone.ids)), np.ones(len(everyone.ids), bool)
        else:
            totals, is_open = self._search_alone(everyone, ~is_dense)
            totals[is_dense.repeat(LANES)[: len(totals)]] = max(enough, 2)
        if is_open.any():
            places = np.arange(n) if places is None else places
            totals[is_open] = self._count_together(places[is_open], places[~is_open])
        by_row = np.zeros(n)
        by_row[everyone.ids] = totals
        return by_row

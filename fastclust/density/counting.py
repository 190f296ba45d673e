"""The weight around each row, counted only until there is enough."""

from typing import NamedTuple

import numpy as np

from fastclust.density.embedding import Embedding, Queries, Targets, tight_rings
from fastclust.density.walk import (
    EVERY_LANE,
    Bench,
    Scope,
    Walker,
    accept,
    wanting_node,
    wanting_row,
)
from fastclust.runtime.arrays import Array, Doubles, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import variant
from fastclust.runtime.pool import PerWorker
from fastclust.runtime.simd import Vector, accumulate, bits, load, sum_lanes, where

_LEAST_BUDGET, _BUDGET_SHARE = 64, 1 / 16  # of the tiles, for the first attempt


class Counting(NamedTuple):
    totals: Doubles  # by query, padded with infinity
    weights: Doubles  # by target, padded
    enough: float
    mirrors: bool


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
    accumulate(task.totals, tile * LANES, where(is_neighbor, task.weights[j], 0.0))
    if task.mirrors and j >= (tile + 1) * LANES:
        task.totals[j] += sum_lanes(
            where(is_neighbor, load(task.weights, tile * LANES, LANES), 0.0)
        )


def _padded(values: Doubles | float, n: int, filler: float) -> Doubles:
    out = np.empty(round_up(n, LANES))
    out[:n], out[n:] = values, filler
    return out


def _holds_enough(targets: Targets, inner: float, enough: float) -> Array:
    """A mask of the whole tiles that lie in a tight box of at least `enough` rows."""
    rings = tight_rings(targets, inner)
    sizes = LANES ** rings.astype(np.int64)
    firsts = np.arange(len(rings)) * LANES & -sizes
    is_whole = np.arange(1, len(rings) + 1) * LANES <= len(targets.ids)
    return np.asarray(
        is_whole & (rings > 0) & (np.minimum(sizes, len(targets.ids) - firsts) >= enough)
    )


def count_neighbors(
    embedding: Embedding, walker: Walker, weights: Doubles | None, enough: float
) -> Doubles:
    """The weight around each row, or at least `enough`; 0 for a row without weight.

    Weights must be whole numbers, so that no order can change their sum. Each tile first searches
    by itself, which ends early where rows are dense. Those that find too much to search are then
    done together, with each pair scored once.
    """

    def count(
        queries: Queries, targets: Targets, scope: Scope, is_due: Array | None = None
    ) -> tuple[Doubles, Array]:
        n, target_weights = len(queries.ids), 1.0 if weights is None else weights[targets.ids]
        padded = _padded(target_weights, len(targets.ids), 0)
        tasks = PerWorker(lambda: Counting(_padded(0.0, n, np.inf), padded, enough, scope.mirrors))
        first = tasks[0]
        is_cut_short = walker.walk(
            tasks.__getitem__ if scope.mirrors else lambda _: first, queries, targets, scope, is_due
        )
        return sum((task.totals for task in tasks.values() if task is not first), first.totals)[
            :n
        ], is_cut_short

    places = (
        np.arange(len(embedding.order))
        if weights is None
        else np.flatnonzero(weights[embedding.order])
    )
    everyone = embedding.targets(slice(None) if weights is None else places)
    is_dense = _holds_enough(everyone, walker.ball.inner, enough) & (weights is None)
    scope = Scope(budget=max(_LEAST_BUDGET, int(len(is_dense) * _BUDGET_SHARE)))
    totals, is_cut_short = count(embedding.themselves(everyone), everyone, scope, ~is_dense)
    totals[: len(totals) // LANES * LANES].reshape(-1, LANES)[is_dense[: len(totals) // LANES]] = (
        max(enough, 2)
    )
    is_open = is_cut_short.repeat(LANES)[: len(places)] & (totals < enough)
    if is_open.any():
        unsettled, rest = embedding.targets(places[is_open]), places[~is_open]
        queries = embedding.themselves(unsettled)
        totals[is_open] = count(queries, unsettled, Scope(mirrors=True))[0]
        if len(rest) and (is_open := is_open & (totals < enough)).any():
            queries = embedding.queries(places[is_open], rest)
            totals[is_open] += count(queries, embedding.targets(rest), Scope())[0]
    by_row = np.zeros(len(embedding.order))
    by_row[everyone.ids] = totals
    return by_row

"""Each row's dissimilarity to its own cluster and to the nearest other, from all pairs.

The members are sorted by cluster and cut into chunks. A row meets the chunks in order, so it
needs only one running sum, which is settled whenever a cluster ends. A tile of dissimilarities
serves both of its chunks.
"""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import Items
from fastclust.metrics.fused import Form, fused_form
from fastclust.metrics.tiles import Chunk, tile_sums
from fastclust.runtime.arrays import Array, Doubles, Indices, read_only
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import full, lane_of, load, store, sum_lanes
from fastclust.sources.rows import COLUMNS, Rows, as_rows, read_padded

# Chunks shrink for a small job, to leave the threads enough tiles. Fused tiles take twice the size.
_CHUNKS = (256, 512)
_FEW_ITEMS, _FEW_FUSED = 2000, 10_000


class Standings(NamedTuple):
    """By row."""

    labels: Indices
    own: Doubles  # the sum over its cluster
    nearest: Doubles  # the least mean over another cluster
    neighbors: Indices  # that cluster
    running: Doubles


class _Members(NamedTuple):
    labels: Indices
    bounds: Array  # (k + 1,), where each cluster starts


def new_standings(labels: Indices) -> Standings:
    n = len(labels)
    return Standings(labels, np.zeros(n), np.full(n, np.inf), np.zeros(n, np.uint32), np.zeros(n))


@inline
def _settle(standings: Standings, i: int, j: int, size: int) -> None:
    total, standings.running[i] = standings.running[i], 0
    if j == standings.labels[i]:
        standings.own[i] = total
    elif total / size < standings.nearest[i]:
        standings.nearest[i], standings.neighbors[i] = total / size, j


@kernel
def _add_runs(
    sums: Doubles,
    top: int,
    count: int,
    first: int,
    edges: Array,
    members: _Members,
    standings: Standings,
) -> None:
    """`count` rows, from `top` on, have met the runs of the chunk of members from `first` on."""
    for run in range(sums.shape[0]):
        j = members.labels[first + edges[run]]
        for r in range(count):
            standings.running[top + r] += sums[run, r]
        if first + edges[run + 1] == members.bounds[j + 1]:
            for r in range(count):
                _settle(standings, top + r, j, members.bounds[j + 1] - members.bounds[j])


class _Turns:
    """Runs numbered actions in order, whichever threads bring them."""

    def __init__(self) -> None:
        self._lock, self._next, self._early = threading.Lock(), 0, dict[int, Callable[[], None]]()

    def bring(self, number: int, action: Callable[[], None]) -> None:
        with self._lock:
            self._early[number] = action
            while self._next in self._early:
                self._early.pop(self._next)()
                self._next += 1


def _chunks(items: Items, ids: Array, bounds: Array, size: int, fused: Form | None) -> list[Chunk]:
    """Runs end at `bounds`, which are places in `ids`."""
    chunks = []
    for top in range(0, len(ids), size):
        part = items.take(ids[top : top + size])
        inner = bounds[bounds.searchsorted(top, "right") : bounds.searchsorted(top + part.n)]
        chunks.append(Chunk(part, np.concatenate([[0], inner - top, [part.n]]), fused))
    return chunks


def pair_cost(items: Items, fused: Form | None) -> float:
    """Rough nanoseconds."""
    cost = min(items.d or 100, 1000) / 10
    return (1.5 + cost) * np.dtype(fused.dtype).itemsize / 8 if fused else 2.5 + cost


def from_tiles(
    items: Items, rows: Array, labels: Indices, members: Array, sizes: Array
) -> Standings:
    """Of `rows`, which have these `labels`, against `members`: clusters of these `sizes` in turn.

    If `rows is members`, each pair is measured once.
    """
    fused, mirrors = fused_form(items, len(members) / len(sizes)), rows is members
    size = _CHUNKS[len(members) > (_FEW_FUSED if fused else _FEW_ITEMS)] * (2 if fused else 1)
    bounds = np.concatenate([[0], sizes.cumsum()])
    clusters = _Members(np.arange(len(sizes), dtype=np.uint32).repeat(sizes), bounds)
    standings, columns = new_standings(labels), _chunks(items, members, bounds, size, fused)
    bands = columns if mirrors else _chunks(items, rows, bounds[:0], size, fused)
    turns, lock = [_Turns() for _ in bands], threading.Lock()
    pairs = ((b, c) for b in range(len(bands)) for c in range(b * mirrors, len(columns)))
    count = len(bands) * len(columns) - mirrors * math.comb(len(bands), 2)

    def bring(sums: Doubles, band: int, chunk: int) -> None:
        places = band * size, bands[band].items.n, chunk * size, columns[chunk].edges
        turns[band].bring(chunk, partial(_add_runs, sums, *places, clusters, standings))

    def meet(start: int, stop: int, _: int) -> None:
        for _ in range(start, stop):  # All threads take the next tile, so that few must wait.
            with lock:
                band, chunk = next(pairs)
            sums = tile_sums(bands[band], columns[chunk], both_ways=mirrors and band < chunk)
            bring(sums.across, band, chunk)
            if len(sums.down):
                bring(sums.down, chunk, band)

    cost = len(rows) * len(members) / (1 + mirrors) * pair_cost(items, fused)
    spread(meet, count, cost * items.is_thread_safe)
    return standings


@kernel
def _add_given(
    matrix: Rows,
    rows: Array,
    codes: Indices,
    sizes: Array,
    totals: Doubles,
    standings: Standings,
    start: int,
    stop: int,
) -> None:
    """Each lane has its own totals, so that a run of one label does not wait on one sum."""
    for i in range(start, stop):
        for column in range(0, matrix.values.shape[1], COLUMNS):
            values = read_padded(matrix, rows[i], column)
            for lane in range(COLUMNS):
                totals[codes[column + lane], lane] += lane_of(values, lane)
        for j in range(sizes.shape[0]):
            standings.running[i] = sum_lanes(load(totals, (j, 0), COLUMNS))
            store(totals, (j, 0), full(0.0, COLUMNS, 1))
            _settle(standings, i, j, sizes[j])


def from_matrix(
    given: Given, rows: Array, labels: Indices, members: Array, sizes: Array
) -> Standings:
    """`from_tiles` for the caller's matrix, whose rows are read whole and in place."""
    k, matrix, standings = len(sizes), as_rows(given.matrix), new_standings(labels)
    codes = np.full(given.matrix.shape[1] + COLUMNS, k, np.uint32)  # k collects the others.
    codes[given.row_numbers(members)] = np.arange(k).repeat(sizes)
    rows = read_only(given.row_numbers(rows))
    spread(
        lambda start, stop, _: _add_given(
            matrix, rows, codes, sizes, np.zeros((k + 1, COLUMNS)), standings, start, stop
        ),
        len(rows),
        len(rows) * len(codes),
    )
    return standings

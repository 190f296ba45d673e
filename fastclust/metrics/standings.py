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
from fastclust.runtime.arrays import Array, Doubles, Indices, read_only
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    accumulate,
    full,
    lane_of,
    load,
    minimum,
    store,
    sum_lanes,
    to_float64,
)
from fastclust.sources.rows import COLUMNS, Rows, as_rows, read_padded

_CHUNKS = (256, 512)  # items; the smaller gives the threads enough tiles of a small job
_FEW_ITEMS = 2000
_RUN = 16  # values that are added at once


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
def _add_across(tile: Array, top: int, first: int, members: _Members, standings: Standings) -> None:
    """The tile's rows, from `top` on, meet the members from `first` on."""
    for r in range(tile.shape[0]):
        at = 0
        while at < tile.shape[1]:
            j = members.labels[first + at]
            end = members.bounds[j + 1] - first
            stop, wide = minimum(end, tile.shape[1]), full(0.0, _RUN, 1)
            while at + _RUN <= stop:
                wide += to_float64(load(tile, (r, at), _RUN))
                at += _RUN
            total = sum_lanes(wide)
            while at < stop:
                total += tile[r, np.uint32(at)]
                at += 1
            standings.running[top + r] += total
            if at == end:
                _settle(standings, top + r, j, members.bounds[j + 1] - members.bounds[j])


@kernel
def _add_down(tile: Array, top: int, first: int, members: _Members, standings: Standings) -> None:
    """The tile's columns, from `first` on, meet the members from `top` on."""
    width = tile.shape[1]
    for r in range(tile.shape[0]):
        for at in range(0, width - COLUMNS + 1, COLUMNS):
            accumulate(standings.running, first + at, to_float64(load(tile, (r, at), COLUMNS)))
        for at in range(width - width % COLUMNS, width):
            standings.running[first + at] += tile[r, at]
        j = members.labels[top + r]
        if top + r + 1 == members.bounds[j + 1]:
            for at in range(width):
                _settle(standings, first + at, j, members.bounds[j + 1] - members.bounds[j])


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


def _chunks(items: Items, ids: Array, size: int) -> list[Items]:
    return [items.take(ids[top : top + size]) for top in range(0, len(ids), size)]


def _tile(rows: Items, columns: Items) -> Array:
    tile = rows.among() if rows is columns else rows.for_caller(columns, rows.dtype)
    return rows.require_valid(columns, tile) if rows.may_be_invalid else tile


def pair_cost(items: Items) -> float:
    """Rough nanoseconds."""
    return 2.5 + min(items.d or 100, 1000) / 10


def from_tiles(
    items: Items, rows: Array, labels: Indices, members: Array, sizes: Array
) -> Standings:
    """Of `rows`, which have these `labels`, against `members`: clusters of these `sizes` in turn.

    If `rows is members`, each pair is measured once.
    """
    size, mirrors = _CHUNKS[len(members) > _FEW_ITEMS], rows is members
    clusters = _Members(
        np.arange(len(sizes), dtype=np.uint32).repeat(sizes), np.concatenate([[0], sizes.cumsum()])
    )
    standings, columns = new_standings(labels), _chunks(items, members, size)
    bands = columns if mirrors else _chunks(items, rows, size)
    turns, lock = [_Turns() for _ in bands], threading.Lock()
    pairs = ((b, c) for b in range(len(bands)) for c in range(b * mirrors, len(columns)))
    count = len(bands) * len(columns) - mirrors * math.comb(len(bands), 2)

    def meet(start: int, stop: int, _: int) -> None:
        for _ in range(start, stop):  # All threads take the next tile, so that few must wait.
            with lock:
                band, chunk = next(pairs)
            tile = _tile(bands[band], columns[chunk])
            arguments = tile, band * size, chunk * size, clusters, standings
            turns[band].bring(chunk, partial(_add_across, *arguments))
            if mirrors and band < chunk:
                turns[chunk].bring(band, partial(_add_down, *arguments))

    spread(meet, count, count * bands[0].n * columns[0].n * pair_cost(items) * items.is_thread_safe)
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

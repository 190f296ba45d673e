"""The price of every move open to some candidates, and the choice of the best, exactly.

The sums follow the medoids by redoing only the points whose levels changed (Resende and
Werneck 2007). They are a filter: moves that come within their error of the best are priced
again from the definition, with no rounding.

The error has two parts. If stored dissimilarities are within e * D + a of the true ones, so is
each point's least, and a total of at most the present cost is off by e * cost + a * weight.
And each addition rounds by at most 2**-53 of a partial sum, which is at most the volume: the sum
of weight times high over all points ever added or taken away.
"""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.kmedoids.assignment import column_to
from fastclust.kmedoids.matrix import Matrix
from fastclust.kmedoids.sums import Levels, add_points, new_sums
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.exact import ZERO, Expansion, exact_dot
from fastclust.sources.extent import measure

_MOST_ROUNDING = 2.0**-24  # of the cost; beyond it, the sums are made afresh
_SPARE = 1.01


class Move(NamedTuple):
    row: int  # in the pool
    slot: int


class Market:
    """What all the tables of one search share."""

    def __init__(self, points: Items, weights: Doubles, pool: Items, matrix: Matrix) -> None:
        self.points, self.weights, self.pool, self.matrix = points, weights, pool, matrix
        self.is_present, self.debits = weights > 0, -weights
        self.present = np.flatnonzero(self.is_present)
        self.lightest, self.total_weight = weights[self.present].min(), weights.sum()
        self.quantum = matrix.quantum and matrix.quantum * measure(weights).quantum


class Table:
    """For the matrix's `columns`, which rise. `follow` must come before `best`."""

    def __init__(self, market: Market, columns: Array, k: int) -> None:
        self._market, self._offset = market, int(columns[0])
        self._places = columns - self._offset
        self.rows = market.matrix.candidates[columns]
        self._sums = new_sums(k, int(self._places[-1]) + 1)
        self._held: Levels | None = None
        self._ceiling = self._volume = self._additions = 0.0

    def follow(self, levels: Levels, cost: float) -> None:
        """Take up new `levels`. No move that leaves a cost above `cost` is of interest."""
        market, held = self._market, self._held
        self._levels = levels
        # A point at this level doubles the cost by itself. Without it, one outlier would swamp
        # the volume.
        ceiling = max(2.0 ** math.frexp(2 * cost / market.lightest)[1], market.matrix.quantum)
        is_sound = ceiling <= self._ceiling and self._rounding() <= _MOST_ROUNDING * cost
        if held and is_sound:
            capped = self._capped(levels)
            differ = (held.slots != capped.slots) | (held.lows != capped.lows)
            changed = np.flatnonzero((differ | (held.highs != capped.highs)) & market.is_present)
        if held and is_sound and 2 * len(changed) < len(market.present):
            self._add(changed, market.debits, held)
        else:
            self._sums.gains[:] = self._sums.losses[:] = self._volume = self._additions = 0
            self._ceiling = 2 * ceiling
            capped, changed = self._capped(levels), market.present
        self._add(changed, market.weights, capped)
        self._held, matrix = capped, market.matrix
        stored = matrix.relative * cost + matrix.absolute * market.total_weight
        self._error = _SPARE * (stored + self._rounding())
        if self._ceiling > matrix.highest:
            self._error = math.inf

    def _capped(self, levels: Levels) -> Levels:
        highs = np.minimum(levels.highs, self._ceiling)
        return Levels(levels.slots.copy(), np.minimum(levels.lows, highs), highs)

    def _add(self, ids: Array, weights: Doubles, levels: Levels) -> None:
        if len(ids):
            add_points(self._market.matrix.rows, self._offset, ids, weights, levels, self._sums)
            self._volume += abs(float((weights[ids] * levels.highs[ids]).sum()))
            self._additions += len(ids)

    def _rounding(self) -> float:
        """Whole multiples of one quantum, such as edit distances, add up exactly."""
        if self._volume < 2.0**52 * self._market.quantum:
            return 0.0
        return (self._additions + 8) * (2.0**-52 * self._volume + 2.0**-1070)

    def without(self, rows: Array) -> Array:
        """A mask of the table's rows that are not among `rows`."""
        places = self.rows.searchsorted(rows).clip(max=len(self.rows) - 1)
        is_open = np.ones(len(self.rows), bool)
        is_open[places[self.rows[places] == rows]] = False
        return is_open

    def best(self, is_open: Array, slots: slice, *, must_gain: bool) -> Move | None:
        """The cheapest move of an open row to one of `slots`. The lowest row, then slot, wins."""
        rows, places = self.rows[is_open], self._places[is_open]
        gains, losses, error = self._sums.gains[places], self._sums.losses[slots], self._error
        changes = losses.min(axis=0)[places] - gains
        least = changes.min(initial=math.inf)
        if not len(rows) or (must_gain and least >= error):
            return None
        limit = min(least + 2 * error, error if must_gain else math.inf)
        [close] = (changes <= limit).nonzero()
        if len(close) > 1:
            close = close[self._market.pool.first_copies(rows[close]) if error else slice(1)]
        at, offsets = (losses[:, places[close]] - gains[close] <= limit).T.nonzero()
        moves = list(map(Move, rows[close[at]].tolist(), (offsets + slots.start).tolist()))
        if error == 0 or (len(moves) == 1 and (least < -error or not must_gain)):
            return moves[0]
        change, move = min(self._priced(moves))
        return None if must_gain and change >= ZERO else move

    def _priced(self, moves: list[Move]) -> Iterator[tuple[Expansion, Move]]:
        market, (slots, lows, highs) = self._market, self._levels
        for row, group in groupby(moves, lambda move: move.row):
            column = column_to(market.points, market.pool, row)
            is_taken = column < lows
            for move in group:
                [ids] = (is_taken | (slots == move.slot)).nonzero()
                after, weights = np.minimum(column[ids], highs[ids]), market.weights[ids]
                yield exact_dot(np.tile(weights, 2), np.concatenate([after, -lows[ids]])), move


def tables_for(market: Market, columns: Array, k: int, width: int) -> list[Table]:
    """`columns`, `width` at a time."""
    edges = [*range(0, len(columns), width), len(columns)]
    return [Table(market, columns[start:stop], k) for start, stop in pairwise(edges)]

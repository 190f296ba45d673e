"""The price of every move open to some candidates, and the choice of the best, exactly.

The sums are a filter: moves that come within their error of the best are priced again from the
definition, with no rounding.

The error has two parts. If stored dissimilarities are within e * D + a of the true ones, so is
each point's least, and a total of at most the present cost is off by e * cost + a * weight. A
change is the difference of two such totals. And each addition rounds by at most 2**-53 of a
partial sum, which is at most the sums' volume.
"""

import math

import numpy as np

from fastclust.kmedoids.matrix import Matrix
from fastclust.kmedoids.prices import Move, Price
from fastclust.kmedoids.sums import Levels, Sums
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.exact import ZERO
from fastclust.runtime.jit import kernel
from fastclust.runtime.simd import load, minimum, store
from fastclust.sources.rows import COLUMNS

_MOST_ROUNDING = 2.0**-24  # of the cost; beyond it, the sums are made afresh
_SPARE = 1.01


@kernel
def _fill_changes(
    gains: Doubles, losses: Doubles, places: Array, is_open: Array, least: Doubles, changes: Doubles
) -> float:
    """Each open candidate's cheapest move, and infinity for the others. Return the least of all."""
    for column in range(0, gains.shape[0], COLUMNS):
        loss = load(losses, (0, column), COLUMNS)
        for slot in range(1, losses.shape[0]):
            loss = minimum(load(losses, (slot, column), COLUMNS), loss)
        store(least, column, loss - load(gains, column, COLUMNS))
    lowest = np.inf
    for at in range(places.shape[0]):
        changes[at] = least[places[at]] if is_open[at] else np.inf
        lowest = minimum(changes[at], lowest)
    return lowest


class Table:
    """For the matrix's `columns`, which rise. `follow` must come before `best`."""

    def __init__(self, matrix: Matrix, columns: Array, k: int) -> None:
        self._matrix, self.columns, self._places = matrix, columns, columns - columns[0]
        self.rows, width = matrix.candidates[columns], int(self._places[-1]) + 1
        self._sums = Sums(matrix.rows, matrix.weights, int(columns[0]), width, k)
        self._ceiling = self._error = 0.0

    def follow(self, levels: Levels, cost: float) -> None:
        """Take up new `levels`. No move that leaves a cost above `cost` is of interest."""
        matrix = self._matrix
        blur = matrix.relative * cost + matrix.absolute * matrix.total_weight
        # A point at this level doubles the cost by itself. Without it, one outlier would swamp
        # the volume.
        ceiling = max(2.0 ** math.frexp(2 * (cost + blur) / matrix.lightest)[1], matrix.finest)
        afresh = ceiling > self._ceiling or self._rounding() > _MOST_ROUNDING * cost
        self._ceiling = 2 * ceiling if afresh else self._ceiling
        self._sums.follow(levels, self._ceiling, afresh=afresh)
        self._error = _SPARE * (2 * blur + self._rounding())

    def _rounding(self) -> float:
        """Whole multiples of one quantum, such as edit distances, add up exactly."""
        if self._sums.volume < 2.0**52 * self._matrix.quantum:
            return 0.0
        return (self._sums.additions + 8) * (2.0**-52 * self._sums.volume + 2.0**-1070)

    def best(self, is_open: Array, slots: slice, price: Price, *, must_gain: bool) -> Move | None:
        """The cheapest move of an open row to one of `slots`. The lowest row, then slot, wins."""
        rows, places, error = self.rows, self._places, self._error
        gains, losses, changes = self._sums.gains, self._sums.losses[slots], np.empty(len(rows))
        least = _fill_changes(gains, losses, places, is_open, np.empty(len(gains)), changes)
        if least >= (error if must_gain else math.inf):
            return None
        limit = min(least + 2 * error, error if must_gain else math.inf)
        [close] = (changes <= limit).nonzero()
        if len(close) > 1:
            close = close[self._matrix.pool.first_copies(rows[close]) if error else slice(1)]
        moves = [
            Move(rows.item(at), slots.start + offset)
            for at in close.tolist()
            for offset in (losses[:, places[at]] - gains[places[at]] <= limit).nonzero()[0].tolist()
        ]
        if error == 0 or (len(moves) == 1 and (least < -error or not must_gain)):
            return moves[0]
        change, move = min(zip(price(moves), moves, strict=True))
        return None if must_gain and change >= ZERO else move


def tables_for(matrix: Matrix, columns: Array, k: int, width: int) -> list[Table]:
    """`columns`, `width` at a time."""
    return [Table(matrix, columns[at : at + width], k) for at in range(0, len(columns), width)]

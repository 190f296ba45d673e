"""The exact change in cost that a move would make."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.kmedoids.sums import Levels
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.exact import Expansion, exact_dot
from fastclust.runtime.jit import kernel
from fastclust.runtime.simd import minimum


class Move(NamedTuple):
    row: int  # in the pool
    slot: int


type Price = Callable[[list[Move]], Iterable[Expansion]]


@kernel
def _list_changes(
    weights: Doubles, levels: Levels, column: Doubles, slot: int, terms: Doubles
) -> int:
    """Fill the two rows of `terms` so that their product is the change. Return their length."""
    count = 0
    for i in range(weights.shape[0]):
        after = minimum(column[i], levels.highs[i] if levels.slots[i] == slot else levels.lows[i])
        if after != levels.lows[i]:
            terms[0, count], terms[1, count] = weights[i], after
            terms[0, count + 1], terms[1, count + 1] = -weights[i], levels.lows[i]
            count += 2
    return count


def prices_at(
    points: Items, weights: Doubles, pool: Items, levels: Levels, moves: list[Move]
) -> Iterator[Expansion]:
    """For the exact `levels` of the weighted `points`. The moves of one row share its column."""
    terms = np.empty((2, 2 * points.n))
    for row, group in groupby(moves, lambda move: move.row):
        column = points.column(pool, row)
        for move in group:
            yield exact_dot(*terms[:, : _list_changes(weights, levels, column, move.slot, terms)])

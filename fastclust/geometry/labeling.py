"""Each row's label, and a log of the rows whose label changed."""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Indices, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector, bits, iota, lane_of, load, pop_bit, store

# What a labelling kernel returns: rows moved, pairs scored, pairs rechecked.
type Work = tuple[int, int, int]
NO_ROWS = np.empty(0, np.uint32)


class Labeling(NamedTuple):
    """A kernel that handles rows `start:stop` logs from position `start`, so chunks never meet."""

    labels: Indices  # padded to whole tiles
    moved: Indices  # rows; empty if no log is kept
    former: Indices  # the label that each of them had


def new_labeling(n: int) -> Labeling:
    return Labeling(np.zeros(round_up(n, LANES), np.uint32), NO_ROWS, NO_ROWS)


def with_log(labeling: Labeling) -> Labeling:
    return Labeling(labeling.labels, np.empty_like(labeling.labels), np.empty_like(labeling.labels))


@inline
def relabel(labeling: Labeling, i: int, label: int, position: int) -> None:
    """Give row `i` a new label, and log that at `position`."""
    if labeling.moved.shape[0]:
        labeling.moved[position], labeling.former[position] = i, labeling.labels[i]
    labeling.labels[i] = label


@inline
def relabel_lanes(
    labeling: Labeling, ids: Indices, labels: Vector, changed: int, position: int
) -> int:
    """Relabel the rows of the lanes in the mask `changed`. Return how many there are."""
    count = 0
    while changed:
        lane, changed = pop_bit(changed)
        relabel(labeling, ids[lane], lane_of(labels, lane), position + count)
        count += 1
    return count


@inline
def relabel_tile(labeling: Labeling, ids: Indices, labels: Vector, position: int) -> int:
    """The same for a tile of consecutive rows, whose spare lanes repeat the last."""
    if labeling.moved.shape[0] == 0:
        store(labeling.labels, ids[0], labels)
        return 0
    live = iota(LANES) <= ids[LANES - 1] - ids[0]
    return relabel_lanes(
        labeling,
        ids,
        labels,
        bits(live & (labels != load(labeling.labels, ids[0], LANES))),
        position,
    )

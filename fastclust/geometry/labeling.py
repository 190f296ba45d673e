"""Each row's label, and a log of the rows whose label changed."""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Indices, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline

# What a labelling kernel returns: rows moved, pairs scored in float32, pairs rechecked.
Work = tuple[int, int, int]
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
def relabel(labeling: Labeling, i: int, label: int, position: int) -> int:
    """Give row `i` this label. Return 1 if that made an entry at `position` of the log."""
    if labeling.moved.shape[0] == 0:
        labeling.labels[i] = label
        return 0
    former = labeling.labels[i]
    labeling.labels[i] = label
    labeling.moved[position], labeling.former[position] = i, former
    return 1 if former != label else 0

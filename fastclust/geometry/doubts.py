"""Rechecking the lanes of a scored tile that its scores leave in doubt: at once, or later."""

import numpy as np

from fastclust.geometry.centers import Centers
from fastclust.geometry.distance import recheck
from fastclust.geometry.labeling import Labeling, relabel
from fastclust.geometry.tiles import Bench
from fastclust.runtime.arrays import Indices
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector, bits, lane_of, pop_bit, with_lane
from fastclust.sources.rows import Rows, request_whole_row

BACKLOG = 256  # entries, after which postponed rows are due


@inline
def _list_rivals(
    bench: Bench, lane: int, limit: np.float32, listed: Indices, count: int, rivals: Indices
) -> int:
    """Fill `rivals` with the centres that scored within `limit`. Return their number."""
    found = 0
    for at in range(count):
        rivals[np.uint32(found)] = listed[at]
        found += bench.scores[at, lane] <= limit
    return found


@inline
def settle(
    rows: Rows,
    centers: Centers,
    listed: Indices,
    count: int,
    limit: Vector,
    second: Vector,
    labels: Vector,
    bench: Bench,
) -> tuple[Vector, int]:
    """Recheck the lanes whose `second` score is within `limit`.

    Returns the corrected `labels`, and the number of pairs rechecked.
    """
    doubtful, rechecked = bits(second <= limit), 0
    while doubtful:
        lane, doubtful = pop_bit(doubtful)
        rivals = _list_rivals(bench, lane, lane_of(limit, lane), listed, count, bench.shortlist)
        winner = recheck(rows, bench.ids[lane], centers.exact, bench.shortlist, rivals)
        labels = with_lane(labels, lane, winner)
        rechecked += rivals
    return labels, rechecked


def new_backlog(k: int) -> Indices:
    """For each postponed row: its number, that of its rivals, and those."""
    return np.empty(BACKLOG + LANES * (k + 2), np.uint32)


@inline
def postpone(
    rows: Rows,
    centers: Centers,
    doubtful: int,
    limit: Vector,
    bench: Bench,
    backlog: Indices,
    end: int,
) -> int:
    """Append the lanes in `doubtful`, and return the new `end`. Their rows arrive meanwhile."""
    while doubtful:
        lane, doubtful = pop_bit(doubtful)
        request_whole_row(rows, bench.ids[lane])
        rivals = _list_rivals(
            bench, lane, lane_of(limit, lane), centers.everyone, centers.k, backlog[end + 2 :]
        )
        backlog[end], backlog[end + 1] = bench.ids[lane], rivals
        end += 2 + rivals
    return end


@inline
def catch_up(
    rows: Rows, centers: Centers, backlog: Indices, end: int, labeling: Labeling, position: int
) -> tuple[int, int]:
    """Label the postponed rows. Return the rows moved and the pairs rechecked."""
    at = moved = rechecked = 0
    while at < end:
        i, rivals = backlog[at], int(backlog[at + 1])
        winner = recheck(rows, i, centers.exact, backlog[at + 2 :], rivals)
        if winner != labeling.labels[i]:
            relabel(labeling, i, winner, position + moved)
            moved += 1
        at, rechecked = at + 2 + rivals, rechecked + rivals
    return moved, rechecked

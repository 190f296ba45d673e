"""The nearest centre of each row, by filter and recheck."""

import numpy as np

from fastclust.geometry.centers import Centers, move_centers, new_centers
from fastclust.geometry.distance import recheck
from fastclust.geometry.frame import Frame, frame_for, rival_limit, tolerance
from fastclust.geometry.labeling import Labeling, Work, new_labeling, relabel_tile
from fastclust.geometry.tiles import (
    Bench,
    new_bench,
    pack,
    score_tile,
    scoring_cost,
    squared_norms,
    two_lowest,
)
from fastclust.runtime.arrays import Doubles, Indices
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import Vector, bits, iota, lane_of, minimum, pop_bit, store, with_lane
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows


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
    """Recheck the lanes of a scored tile whose `second` score is within `limit`.

    Returns the corrected `labels`, and the number of pairs rechecked.
    """
    doubtful, rechecked = bits(second <= limit), 0
    while doubtful:
        lane, doubtful = pop_bit(doubtful)
        rivals, lane_limit = 0, lane_of(limit, lane)
        for at in range(count):
            if bench.scores[at, lane] <= lane_limit:
                bench.shortlist[rivals] = listed[at]
                rivals += 1
        winner = recheck(rows, bench.ids[lane], centers.exact, bench.shortlist, rivals)
        labels = with_lane(labels, lane, winner)
        rechecked += rivals
    return labels, rechecked


@kernel
def label_rows(
    rows: Rows,
    frame: Frame,
    centers: Centers,
    bench: Bench,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    """Score rows `start:stop` against every centre, and label them."""
    k, d = centers.exact.shape[0], rows.values.shape[1]
    moved = rechecked = 0
    for at in range(start, stop, LANES):
        store(bench.ids, 0, minimum(iota(LANES) + at, stop - 1))
        pack(rows, bench.ids, frame, bench.tile)
        norms = squared_norms(bench.tile, d)
        score_tile(bench.tile, d, norms, centers, centers.everyone, k, bench.scores)
        best, second, labels = two_lowest(bench.scores, centers.everyone, k)
        limit = rival_limit(best, tolerance(centers.slack, norms))
        labels, pairs = settle(rows, centers, centers.everyone, k, limit, second, labels, bench)
        moved += relabel_tile(labeling, bench.ids, labels, start + moved)
        rechecked += pairs
    return moved, (stop - start) * k, rechecked


def nearest(points: Points, positions: Doubles) -> Indices:
    """The label of each row: its nearest among the padded `positions`."""
    k, d = len(positions), points.d
    magnitude = max(points.extent.magnitude, float(np.abs(positions).max()))
    points.require_summable(magnitude)
    frame = frame_for(positions[:, :d], magnitude, points.X.dtype)
    centers = new_centers(k, d, frame, by_products=True)
    move_centers(centers, positions, frame, np.empty(k))
    labeling = new_labeling(points.n)
    benches = PerWorker(lambda: new_bench(k, len(frame.scale)))
    spread(
        lambda start, stop, worker: label_rows(
            points.rows, frame, centers, benches[worker], labeling, start, stop
        ),
        points.n,
        points.n * scoring_cost(k, d),
        step=LANES,
    )
    return labeling.labels[: points.n]

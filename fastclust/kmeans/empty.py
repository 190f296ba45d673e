"""What to do when a cluster loses all of its rows."""

from collections.abc import Callable, Iterator

import numpy as np

from fastclust.geometry.distance import INDISTINCT, defined_errors
from fastclust.geometry.metric import resolution
from fastclust.kmeans.division import Division
from fastclust.kmeans.history import Repair
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.sources.points import Points
from fastclust.sources.stand_ins import row_numbers

POLICY_VERSIONS = {"farthest": 1, "random": 1, "raise": 1}


def _shortlists(priority: Doubles, size: int) -> Iterator[Indices]:
    """The rows of positive priority from the top down, in growing batches: few are needed.

    No batch ends between two priorities that may be equal but for rounding.
    """
    ceiling = np.inf
    while ceiling > 0:
        floor = np.partition(priority, -size)[-size] if size < len(priority) else 0.0
        while (lower := priority[priority >= floor * (1 - INDISTINCT)].min()) < floor:
            floor = lower
        is_listed = (priority >= floor) & (priority < ceiling) & (priority > 0)
        if is_listed.any():
            yield np.flatnonzero(is_listed).astype(np.uint32)
        ceiling, size = floor, 8 * size


def donors(
    points: Points,
    centers: Doubles,
    labels: Indices,
    counts: Array,
    priority: Doubles,
    wanted: int,
    *,
    by_error: bool = True,
) -> Iterator[int]:
    """Distinct rows by falling priority, from clusters that can spare them at that moment."""
    given = set[bytes]()
    for listed in _shortlists(priority, 4 * wanted):
        ranks = priority[listed]
        if by_error and points.is_sparse:
            ranks = defined_errors(points.subset(listed), centers, labels[listed])
        rows = listed[np.lexsort((row_numbers(points, listed), -ranks))]
        while len(rows := rows[counts[labels[rows]] > 1]):
            values = (points.as_centers(rows[:1]) + 0.0).tobytes()  # Adding 0 turns -0.0 into 0.0.
            if values not in given:
                given.add(values)
                yield int(rows[0])
            rows = rows[points.differ(rows, rows[0])]


def repair_empty_clusters(
    partition: Division, policy: str, iteration: int, rng: Callable[[], np.random.Generator]
) -> list[Repair]:
    """Give each empty cluster a row that lies off its own centre, while there is one.

    "farthest" takes the row with the largest error, and "random" draws one by weight.
    """
    if np.count_nonzero(partition.counts) == len(partition.counts):
        return []
    empty = np.flatnonzero(partition.counts == 0).tolist()
    if policy == "raise":
        raise ValueError(
            f"Cluster {empty[0]} is empty in iteration {iteration}. "
            "Use on_empty='farthest' to repair it, another start, or fewer clusters."
        )
    partition.fetch_donors(len(empty))
    points, priority = partition.points, partition.errors()
    priority[priority <= resolution(points)] = 0
    if policy == "random":
        weights = points.weights / points.weight_extent.highest if points.weighted else 1.0
        waits = rng().exponential(size=points.n)[row_numbers(points, np.arange(points.n))]
        priority = (priority > 0) * weights / (waits + 1e-300)
    if points.weighted:
        priority[points.weights == 0] = 0
    repairs: list[Repair] = []
    state = points, partition.centers, partition.labels, partition.counts
    rows = donors(*state, priority, len(empty), by_error=policy == "farthest")
    for label, row in zip(empty, rows, strict=False):
        before = repairs[-1].counts_after if repairs else tuple(partition.counts.tolist())
        partition.donate(row, label)
        after = tuple(partition.counts.tolist())
        repairs.append(
            Repair(
                iteration,
                label,
                int(row_numbers(points, np.array(row))),
                before,
                after,
                partition.inertia,
                policy,
                POLICY_VERSIONS[policy],
            )
        )
    return repairs

"""Lloyd's algorithm (Lloyd 1982): assign, update, repeat."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fastclust.kmeans.division import Division
from fastclust.kmeans.history import Recorder, Repair
from fastclust.kmeans.stopping import StopRule

type StopReason = Literal["no_change", "tolerance", "max_iter", "callback"]


def lloyd(
    partition: Division,
    stop: StopRule,
    repair: Callable[[int], list[Repair]],
    history: Recorder,
    should_stop: Callable[[], bool],
) -> StopReason:
    """Alternate assignment and update. The last step is always an assignment.

    `should_stop` is asked after each iteration, once `history` holds it.
    """
    moved = partition.assign()
    history.inertia.append(partition.inertia)
    for iteration in range(1, stop.max_iter + 1):
        history.counts.append(partition.counts.copy())
        history.moved.append(moved)
        repairs = repair(iteration)
        history.repairs += repairs
        if not moved and not repairs:
            history.shift.append(0.0)
            should_stop()
            return "no_change"

        shift = partition.update()
        history.inertia.append(partition.inertia)
        history.shift.append(shift)
        settled = not repairs and stop.is_settled(shift, partition.inertia)
        interrupted = should_stop()

        moved = partition.assign()
        history.inertia.append(partition.inertia)
        if interrupted:
            return "callback"
        if settled and not np.any(history.counts[-1][partition.counts == 0]):
            return "tolerance"
    return "max_iter"

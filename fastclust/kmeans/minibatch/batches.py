"""The loop of a mini-batch fit: draw a batch, learn from it, and see whether to stop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from fastclust.geometry.nearest import Labeler
from fastclust.kmeans.minibatch.log import Log
from fastclust.kmeans.minibatch.stream import Step, Stream
from fastclust.runtime.arrays import Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.sources.points import Points
from fastclust.sources.sampling import generator

type StopReason = Literal["no_improvement", "tolerance", "max_iter", "callback", "partial_fit"]
_ROWS_PER_CENTER = 150
_FEWEST_PASSES, _MOST_PASSES = 0.5, 3
_DRAWN_AT_ONCE = 8000  # rows; the generator gives the same ones however they are asked for
_READ_AHEAD_PER_ROW, _LEAST_READ_AHEAD = 12, 32e6  # bytes


@dataclass(frozen=True)
class Schedule:
    first_size: int
    batch_size: int
    most_steps: int
    least_shift: float  # 0 for no such test
    patience: int | None  # steps without a lower smoothed error


@kernel
def _search_together(rising: Doubles, places: Doubles, ids: Indices) -> None:
    """`searchsorted`, from zeros. All searches halve in step, so that their loads overlap."""
    size = rising.shape[0]
    while size > 1:
        half = size >> 1
        for at in range(ids.shape[0]):
            ids[at] += half * (rising[np.uint32(ids[at] + half - 1)] < places[at])
        size -= half


class Dealer:
    """Draws rows by weight, with replacement."""

    def __init__(self, points: Points, seed: int) -> None:
        self._n, self._rng = points.n_present, generator(seed, 0, 2)
        is_even = points.has_even_weights
        self._present = np.flatnonzero(points.weights) if is_even and points.weighted else None
        self._cumulative = (
            None if is_even else (points.weights / points.weight_extent.highest).cumsum()
        )

    def draw(self, size: int) -> Indices:
        if self._cumulative is None:
            ids = self._rng.integers(self._n, size=size, dtype=np.uint32)
            return ids if self._present is None else self._present[ids].astype(np.uint32)
        places = (1 - self._rng.random(size)) * self._cumulative[-1]  # Above 0, to miss weight 0.
        _search_together(self._cumulative, places, ids := np.zeros(size, np.uint32))
        return ids


def _batches(
    points: Points, dealer: Dealer, schedule: Schedule
) -> Iterator[tuple[Indices, Points]]:
    """From a mapped file, many batches are drawn ahead and fetched in one sweep."""
    ids = dealer.draw(schedule.first_size)
    yield ids, points.subset(ids)
    size = schedule.batch_size
    most = int(
        max(_READ_AHEAD_PER_ROW * points.n, _LEAST_READ_AHEAD)
        / (size * (points.row_size * points.dtype.itemsize + 32))
    )
    while True:
        if most < 2 or not points.is_mapped:
            for ids in dealer.draw(size * (1 + _DRAWN_AT_ONCE // size)).reshape(-1, size):
                yield ids, points.subset(ids)
            continue
        drawn = np.array([dealer.draw(size) for _ in range(min(most, schedule.most_steps))])
        rows, places = np.unique(drawn, return_inverse=True)
        fetched = points.subset(rows)
        yield from zip(
            drawn, map(fetched.subset, places.reshape(drawn.shape).astype(np.uint32)), strict=True
        )
        del fetched


def learn_in_batches(
    stream: Stream,
    points: Points,
    labeler: Labeler,
    schedule: Schedule,
    dealer: Dealer,
    log: Log,
    after_step: Callable[[Indices, Step], bool],
) -> StopReason:
    """`after_step` is given each batch's rows and step, and says whether to stop."""
    n, lowest, since_lowest = points.n_present, math.inf, 0
    weight = points.total_weight / n if points.weighted else None  # Rows are drawn by their own.
    share = min(2 * schedule.batch_size / (n + 1), 1)
    # A centre from m rows adds 1/m to its cluster's error, which is far less than the batches'
    # errors vary by. So their smoothed error is trusted to have levelled off only after this.
    enough = min(max(_ROWS_PER_CENTER * len(stream.centers), n * _FEWEST_PASSES), n * _MOST_PASSES)
    for ids, batch in islice(_batches(points, dealer, schedule), schedule.most_steps):
        batch.weigh(weight)
        step = stream.learn(batch, labeler)
        error = log.add(step, batch.total_weight, share)
        is_progress = error < lowest or stream.rows_seen < enough or log.count == 1
        lowest, since_lowest = (error, 0) if is_progress else (lowest, since_lowest + 1)
        if after_step(ids, step):
            return "callback"
        if log.count > 1 and schedule.least_shift and step.shift <= schedule.least_shift:
            return "tolerance"
        if schedule.patience is not None and since_lowest >= max(schedule.patience, 1):
            return "no_improvement"
    return "max_iter"

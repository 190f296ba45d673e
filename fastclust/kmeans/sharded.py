"""Lloyd's data interface for rows that stay on Dask's workers.

Labels follow from the centres alone, and sums are exact. So a shard's answer does not depend on
what it remembers, and the total does not depend on how the rows are divided.
"""

import copy
import math
import uuid
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.distance import inertia_terms, row_errors
from fastclust.geometry.labeling import NO_ROWS, Labeling
from fastclust.geometry.metric import as_points, metric_of, resolution
from fastclust.geometry.space import Space
from fastclust.kmeans.assigner import Assigner
from fastclust.kmeans.codebook import labels_of
from fastclust.kmeans.division import Division
from fastclust.kmeans.empty import donors
from fastclust.kmeans.sums import Sums, add_sums, like, new_sums, tally, tally_terms
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.exact import expansion_of
from fastclust.sources.dask_rows import Shard, Shards, map_rows
from fastclust.sources.stand_ins import count_present, row_numbers


class _Run(NamedTuple):
    key: str
    algorithm: str
    reach: float
    no_sums: Sums  # for no clusters, but on the grid of all rows


class _Answer(NamedTuple):
    sums: Sums
    moved: int
    change: list[float]  # terms of the change in the sum of squares
    scored: float  # rows' worth of distances
    filter_name: str


def _add_answers(first: _Answer, second: _Answer) -> _Answer:
    sums = add_sums(copy.deepcopy(first.sums), second.sums)
    change = list(expansion_of(first.change + second.change))
    return _Answer(
        sums, first.moved + second.moved, change, first.scored + second.scored, first.filter_name
    )


class _Local:
    """A shard's labels, bounds and sums under the centres that it saw last."""

    def __init__(self, shard: Shard, run: _Run, centers: Doubles) -> None:
        assert shard.points
        self.assigner = Assigner(Space(shard.points, run.reach), centers, run.algorithm)
        self.points, self.centers = self.assigner.space.points, centers
        self.sums = like(run.no_sums, len(centers))
        labels = self.assigner.assign(centers).labels
        self.first_squares = tally_terms(
            self.points, centers, Labeling(labels, NO_ROWS, NO_ROWS), self.sums
        )

    def move(self, centers: Doubles) -> tuple[int, list[float]]:
        log, self.centers = self.assigner.assign(centers), centers
        change = tally_terms(self.points, centers, log, self.sums) if len(log.moved) else []
        return count_present(self.points, log.moved), change

    def answer(self, moved: int, change: list[float]) -> _Answer:
        share, name = self.assigner.filter.share, self.assigner.filter.name
        terms = list(expansion_of(change.copy()))
        return _Answer(copy.deepcopy(self.sums), moved, terms, share * self.points.n, name)


def _local_at(shard: Shard, run: _Run, centers: Doubles) -> _Local:
    """It is taken out of the shard, so that a failure cannot leave it half changed."""
    local: _Local | None = shard.state.pop(run.key, None)
    shard.state.clear()
    if local is None:
        return _Local(shard, run, centers)
    if not np.array_equal(local.centers, centers):
        local.move(centers)
    return local


def _assign(run: _Run, before: Doubles | None, centers: Doubles, shard: Shard) -> _Answer:
    if before is None:
        shard.state.clear()
        local = _Local(shard, run, centers)
        answer = local.answer(local.points.n_present, local.first_squares)
    else:
        local = _local_at(shard, run, before)
        answer = local.answer(*local.move(centers))
    shard.state[run.key] = local
    return answer


def _squares(
    run: _Run, assigned: Doubles, centers: Doubles, lent: dict[int, int], shard: Shard
) -> list[float]:
    local = shard.state[run.key] = _local_at(shard, run, assigned)
    points, labels = local.points, local.assigner.labels
    if lent:
        labels, numbers = labels.copy(), _row_numbers(shard, local, np.arange(points.n))
        for at in np.flatnonzero(np.isin(numbers, list(lent))):
            labels[at] = lent[numbers[at]]
    return list(expansion_of(inertia_terms(points, centers, labels)))


def _row_numbers(shard: Shard, local: _Local, ids: Array) -> Array:
    assert shard.points
    return row_numbers(local.points, ids).astype(np.int64) + shard.points.first_row


def _farthest(
    run: _Run, centers: Doubles, counts: Array, count: int, shard: Shard
) -> list[tuple[Any, ...]]:
    """The number, values, weight and label of its best donors."""
    local = shard.state[run.key] = _local_at(shard, run, centers)
    points, labels = local.points, local.assigner.labels[: local.points.n]
    errors = row_errors(points, centers, labels)
    errors[(errors <= resolution(points)) | ~points.present()] = 0
    ids = np.fromiter(
        islice(donors(points, centers, labels, counts, errors, count), count), np.intp
    )
    weights = np.full(len(ids), points.weights_of(ids))
    return list(
        zip(_row_numbers(shard, local, ids), points.X[ids], weights, labels[ids], strict=True)
    )


@dataclass(frozen=True)
class Spread:
    """A Dask collection `X`, held as `points`. It is to a cluster what a `Space` is to memory."""

    X: Any
    points: Shards


class ShardedPartition(Division):
    """Only donors come to hand. A shard never learns that it has lent one."""

    rows: Shards

    def __init__(self, spread: Spread, centers: Doubles, algorithm: str) -> None:
        super().__init__(spread.points, centers)
        self._X, self._sums = spread.X, new_sums(self.rows, len(centers))
        reach = float(np.abs(centers).max())
        self._run = _Run(uuid.uuid4().hex, algorithm, reach, like(self._sums, 0))
        self._assigned: Doubles | None = None
        # For a donor's place at hand: its label then, and now.
        self._lent: dict[int, tuple[int, int]] = {}
        self._answers: list[tuple[str, float]] = []

    @property
    def labels(self) -> Indices:
        return self._labels[: self.points.n]

    @property
    def engine(self) -> tuple[str, float]:
        names, scored = zip(*self._answers, strict=True)
        return names[-1], sum(scored) / (len(scored) * self.rows.n)

    def assign(self) -> int:
        before, self._assigned = self._assigned, self.centers.copy()
        answer = self.rows.fold(partial(_assign, self._run, before, self._assigned), _add_answers)
        self._sums, moved = answer.sums, answer.moved
        self._sums.stale[:] = True
        self._answers.append((answer.filter_name, answer.scored))
        if before is None:
            self._squares = self._peak = math.fsum(answer.change)
        elif not self._lent:
            self._change_inertia(math.fsum(answer.change))
        else:
            labels = labels_of(self.public_centers(), metric_of(self.rows), self.points.X)
            for row, (own, borrower) in self._lent.items():
                moved += int(labels[row] != borrower) - int(labels[row] != own)
            self._lent = {}
            self.measure()
        return moved

    def fetch_donors(self, wanted: int) -> None:
        """A donation bars at most one other row of a shard: the last of the donor's cluster."""
        found = self.rows.fold(
            partial(_farthest, self._run, self.centers.copy(), self.counts.copy(), 2 * wanted), add
        )
        nobody = (0, np.ones(self.rows.d, self.rows.dtype), 0.0, 0)  # Points cannot be empty.
        numbers, values, weights, labels = map(np.array, zip(*found or [nobody], strict=True))
        self.points = as_points(values, None, metric_of(self.rows))
        self.points.order = numbers
        self.points.weigh(weights if self.rows.weighted or not found else None, as_part=True)
        self._labels = labels.astype(np.uint32)

    def donate(self, row: int, label: int) -> None:
        self.centers[label], rows = self.points.as_center(row), np.array([row], np.uint32)
        log = Labeling(self._labels, rows, self._labels[rows])
        self._lent[row], self._labels[row] = (int(log.former[0]), label), label
        self._change_inertia(tally(self.points, self.centers, log, self._sums))

    def callers_labels(self) -> Any:
        return map_rows(
            partial(labels_of, self.public_centers(), metric_of(self.rows)), self._X, np.int32
        )

    def _measure_squares(self) -> float:
        assert self._assigned is not None
        lent = {
            int(row_numbers(self.points, np.array(row))): to for row, (_, to) in self._lent.items()
        }
        return math.fsum(
            self.rows.fold(
                partial(_squares, self._run, self._assigned, self.centers.copy(), lent), add
            )
        )

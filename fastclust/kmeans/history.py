"""The record of a Lloyd run."""

from dataclasses import dataclass, field

import numpy as np

from fastclust.runtime.arrays import Array, Doubles


@dataclass(frozen=True)
class Repair:
    """An empty cluster that was given a row."""

    iteration: int
    label: int
    donor_row: int
    counts_before: tuple[int, ...]
    counts_after: tuple[int, ...]
    inertia: float  # with the row as the cluster's centre, before the means are taken
    policy: str
    policy_version: int


@dataclass(frozen=True)
class Refinement:
    """A round of splits and merges that lowered the inertia."""

    moved: tuple[int, ...]  # labels whose clusters were merged away, and founded anew by a split
    n_iter: int  # of the Lloyd run that followed
    inertia: float  # after that run


@dataclass(frozen=True, eq=False)
class History:
    """What happened in each step of a run.

    Attributes
    ----------
    inertia : ndarray
        After every assignment and every update, in turn. The last is the result's.
    counts : ndarray of shape (n_iter, k)
        Rows of positive weight in each cluster, after each iteration's assignment.
    moved : ndarray of shape (n_iter,)
        Rows of positive weight that changed cluster; all of them in the first iteration.
    shift : ndarray of shape (n_iter,)
        The centres' summed squared movement.
    centers : ndarray of shape (n_iter + 1, k, d) or None
        With `trace=True`: the start, then the centres after each iteration.
    repairs : tuple of Repair
    """

    inertia: Doubles
    counts: Array
    moved: Array
    shift: Doubles
    centers: Array | None
    repairs: tuple[Repair, ...]


@dataclass(frozen=True, eq=False)
class Iteration:
    """What a callback is told after each iteration."""

    run: int  # which start, from 0
    iteration: int  # from 1
    inertia: float
    moved: int
    shift: float
    counts: Array
    centers: Array


@dataclass
class Recorder:
    """A history in the making."""

    inertia: list[float] = field(default_factory=list)
    counts: list[Array] = field(default_factory=list)
    moved: list[int] = field(default_factory=list)
    shift: list[float] = field(default_factory=list)
    centers: list[Array] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)

    def finish(self, measured_inertia: float) -> History:
        # Running figures can end a rounding error below the measured one; that is no rise.
        backwards = np.maximum.accumulate([measured_inertia, *self.inertia[-2::-1]])
        return History(
            backwards[::-1].copy(),
            np.array(self.counts),
            np.array(self.moved),
            np.array(self.shift),
            np.array(self.centers) if self.centers else None,
            tuple(self.repairs),
        )

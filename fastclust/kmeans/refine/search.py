"""Trying splits and merges on a sample, and keeping those that lower its inertia."""

from typing import NamedTuple

import numpy as np

from fastclust.kmeans.refine.effort import MOVE_WORK, look_work
from fastclust.kmeans.refine.hartigan import NOBODY, new_state, reseat, settle
from fastclust.kmeans.refine.sample import Drawn
from fastclust.runtime.arrays import Doubles

_MOST_WORK_AT_ONCE = 3e8  # Python sees Ctrl-C only between kernels.
_NOISE = 0.2  # in the ranking of clusters
_BLIND_MERGES = 0.2  # the share of moves that merge any cluster, since the ranking can mislead
_LEAST_GAIN = 1e-6  # of the inertia
_LUCK = 0.3  # A sample gains this much by chance, in mean errors for each cluster.
_FOUND_A_CLUSTER = (
    0.1  # A move that gains this share of a mean cluster's inertia is free of charge.
)


class Proposal(NamedTuple):
    centers: Doubles
    moved: tuple[int, ...]  # the labels that were merged away and founded anew


class Search:
    """A partition of the sample, which only ever improves."""

    def __init__(self, drawn: Drawn, k: int) -> None:
        self._drawn, self._sample, self._k = drawn, drawn.sample, k
        n, d = len(drawn.labels), len(drawn.origin)
        self._look_work = look_work(len(drawn.sample.rows.values) / n, k)
        self._state, self.work = new_state(n, d, k), 0.0
        reseat(self._sample, self._state, drawn.labels)
        change = self._settle(NOBODY, NOBODY)
        self._gain = -change if drawn.is_whole else 0.0  # On a part, it only fits that part.
        self._keep()
        self._first_labels, self._failures = self._labels, np.ones((2, k))
        self.moved: set[int] = set()

    def _settle(self, merged: int, founder: int) -> float:
        most_looks = int(_MOST_WORK_AT_ONCE / self._look_work)
        change, sweeps, looks = settle(self._sample, self._state, merged, founder, most_looks)
        self.work += (
            MOVE_WORK + looks * self._look_work + (2 * sweeps + 4) * len(self._state.labels)
        )
        return change

    def _keep(self) -> None:
        state, k = self._state, self._k
        self._memory, self._labels = state.memory.copy(), state.labels.copy()
        self._losses = np.bincount(state.labels, state.losses, k)
        self._errors = np.bincount(state.labels, state.errors, k) * (state.counts[:k] > 1)
        self.inertia = float(self._errors.sum())

    def _choose(self, rng: np.random.Generator) -> tuple[int, int, int]:
        """A cluster that would be little missed, one with a large error, and a far row of that."""
        is_blind, blind, place = rng.random(3).tolist()
        doubts = np.sqrt(self._failures) * (1 + _NOISE * rng.random((2, self._k)))
        merged = (
            blind * self._k if is_blind < _BLIND_MERGES else (self._losses * doubts[0]).argmin()
        )
        split = (self._errors / doubts[1]).argmax()
        [members] = (self._labels == split).nonzero()
        errors = self._state.errors[members].cumsum()
        return int(merged), int(split), int(members[errors.searchsorted(errors[-1] * place)])

    def try_move(self, rng: np.random.Generator) -> bool:
        """Merge one cluster away and split another. Say whether that was kept."""
        (merged, split, founder), work = self._choose(rng), self.work
        change = self._settle(merged, founder)
        if change < -_LEAST_GAIN * self.inertia:
            if change < -_FOUND_A_CLUSTER * self.inertia / self._k and merged not in self.moved:
                self.work = work
            self._gain -= change
            self.moved.add(merged)
            self._failures[0, merged] = self._failures[1, split] = 1
            self._keep()
            return True
        reseat(self._sample, self._state, self._labels)
        self._state.memory[:] = self._memory
        self._failures[0, merged] += 1
        self._failures[1, split] += 1
        return False

    def proposal(self, centers: Doubles) -> Proposal | None:
        """The padded `centers` with the sample's news, unless that is not worth a Lloyd run."""
        state, drawn, k = self._state, self._drawn, self._k
        luck = _LEAST_GAIN if drawn.is_whole else _LUCK * k / len(drawn.labels)
        if not self._gain > luck * self.inertia:
            return None
        changed, differ = np.full(k, drawn.is_whole), state.labels != self._first_labels
        changed[state.labels[differ]] = changed[self._first_labels[differ]] = True
        labels = np.flatnonzero(changed & (state.counts[:k] > 0))
        means = (state.sums[:, labels] / state.masses[labels]).T + drawn.origin
        proposed = centers.copy()
        proposed[labels, : len(drawn.origin)] = means
        return Proposal(proposed, tuple(sorted(self.moved)))

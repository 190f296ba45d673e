"""Expectation-maximisation (Dempster, Laird and Rubin 1977)."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from fastclust.mixture.parameters import Mixture
from fastclust.mixture.result import Collapse, History, StopReason
from fastclust.mixture.statistics import Observations, Statistics
from fastclust.mixture.update import auto_floor, maximize
from fastclust.runtime.arrays import Doubles, Indices


class Run:
    """One run's parameters and record.

    `partition` gives the clusters whose spread the automatic floor follows. It is called only
    if `floor` is None, or a covariance turns singular.
    """

    mixture: Mixture

    def __init__(
        self, data: Observations, kind: str, floor: Doubles | None, partition: Callable[[], Indices]
    ) -> None:
        self._data, self._kind, self._partition = data, kind, partition
        self.floor = self._auto_floor if floor is None else floor
        weights = data.points.weights
        self._lightest = (
            float(weights.min(where=weights > 0, initial=np.inf)) if len(weights) else 1.0
        )
        self._scores: list[float] = []
        self._collapses: dict[tuple[int, str], Collapse] = {}

    @cached_property
    def _auto_floor(self) -> Doubles:
        return auto_floor(self._kind, self._data.summarize("diag", self._partition()))

    @property
    def history(self) -> History:
        return History(np.array(self._scores), tuple(self._collapses.values()))

    def update(self, found: Statistics) -> None:
        self.mixture, starved, singular = maximize(
            self._kind,
            found,
            getattr(self, "mixture", None),
            self.floor,
            self._lightest,
            lambda: self._auto_floor,
        )
        for j in np.flatnonzero(starved | singular).tolist():
            collapse = Collapse(len(self._scores), j, "starved" if starved[j] else "singular")
            self._collapses.setdefault((j, collapse.kind), collapse)

    def iterate(
        self,
        max_iter: int,
        tol: float,
        should_stop: Callable[[int, float], bool],
        before: float = -math.inf,
    ) -> StopReason:
        """`before` is the log-likelihood that an earlier fit ended on."""
        for iteration in range(1, max_iter + 1):
            found = self._data.expect(self.mixture, self.floor)
            self._scores.append(found.log_likelihood)
            self.update(found)
            if should_stop(iteration, found.log_likelihood):
                return "callback"
            if abs(found.log_likelihood - before) < tol:
                return "tolerance"
            before = found.log_likelihood
        return "max_iter"

"""Expectation-maximisation (Dempster, Laird and Rubin 1977)."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fastclust.mixture.given import Given
from fastclust.mixture.holders import Membership
from fastclust.mixture.parameters import Mixture
from fastclust.mixture.result import Collapse, History, StopReason
from fastclust.mixture.statistics import Observations, Statistics
from fastclust.mixture.update import auto_floor, maximize
from fastclust.runtime.arrays import Doubles
from fastclust.sources.points import Points


def _lightest(part: Points) -> float:
    return float(part.weights.min(where=part.weights > 0, initial=np.inf))


class Run:
    """One run's parameters and record. What `given` lacks of a mixture comes from `partition`.

    That gives the clusters whose spread the automatic floor follows, too. It is called only if it
    is needed.
    """

    def __init__(
        self,
        data: Observations,
        kind: str,
        floor: Doubles | None,
        partition: Callable[[], Membership],
        given: dict[str, Any],
    ) -> None:
        self._data, self._kind, self._partition = data, kind, partition
        self.floor = self._auto_floor if floor is None else floor
        self._lightest = min(data.points.map_parts(_lightest)) if data.points.weighted else 1.0
        self._scores: list[float] = []
        self._collapses: dict[tuple[int, str], Collapse] = {}
        if len(given) == len(Given._fields):
            self.mixture = Mixture(kind, **given)
        else:
            self.mixture = replace(self._maximized(self._first_statistics, None), **given)

    @cached_property
    def _first_statistics(self) -> Statistics:
        return self._data.summarize(self._kind, self._partition())

    @cached_property
    def _auto_floor(self) -> Doubles:
        return auto_floor(self._kind, self._first_statistics)

    @property
    def history(self) -> History:
        return History(np.array(self._scores), tuple(self._collapses.values()))

    @property
    def log_likelihood(self) -> float:
        """That which its last iteration began with."""
        return self._scores[-1] if self._scores else -math.inf

    def _maximized(self, found: Statistics, before: Mixture | None) -> Mixture:
        mixture, starved, singular = maximize(
            self._kind, found, before, self.floor, self._lightest, lambda: self._auto_floor
        )
        for j in (starved | singular).nonzero()[0].tolist():
            collapse = Collapse(len(self._scores), j, "starved" if starved[j] else "singular")
            self._collapses.setdefault((j, collapse.kind), collapse)
        return mixture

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
            self.mixture = self._maximized(found, self.mixture)
            if should_stop(iteration, found.log_likelihood):
                return "callback"
            if abs(found.log_likelihood - before) < tol:
                return "tolerance"
            before = found.log_likelihood
        return "max_iter"

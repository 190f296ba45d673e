"""The record of a mini-batch fit."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fastclust.kmeans.minibatch.stream import Step
from fastclust.runtime.arrays import Array, Doubles, Indices


@dataclass(frozen=True, eq=False)
class BatchHistory:
    """What happened in each batch. Arrays have shape (n_steps,).

    Attributes
    ----------
    size : ndarray
    inertia : ndarray
        Of the batch, before the centres learnt from it.
    shift : ndarray
        The centres' summed squared movement.
    reassigned : ndarray
        How many centres moved to far rows.
    error : ndarray
        The inertia for each unit of weight. `fit` smooths it, and judges convergence by it.
    start : ndarray of shape (k, d) or None
        With `trace=True`, the centres before the first batch.
    batches : tuple of ndarray
        With `trace=True`, the row numbers of each batch that `fit` drew.
    """

    size: Array
    inertia: Doubles
    shift: Doubles
    reassigned: Array
    error: Doubles
    start: Array | None
    batches: tuple[Indices, ...]


@dataclass
class Log:
    """A history in the making."""

    start: Array | None
    batches: list[Indices] = field(default_factory=list)
    entries: list[tuple[Step, float]] = field(default_factory=list)
    count: int = 0  # of the entries that are this log's; a continuation shares the list

    @classmethod
    def of(cls, history: BatchHistory) -> Self:
        figures = history.size, history.inertia, history.shift, history.reassigned
        steps = map(Step._make, zip(*(each.tolist() for each in figures), strict=True))
        entries = list(zip(steps, history.error.tolist(), strict=True))
        return cls(history.start, list(history.batches), entries, len(entries))

    @property
    def error(self) -> float:
        return self.entries[self.count - 1][1]

    def add(self, step: Step, mass: float, share: float) -> float:
        """Return the error, in which a batch of total weight `mass` counts for this `share`."""
        error = step.inertia / mass
        if self.count > 1:  # The first batch met centres that had learnt nothing.
            share = max(share, 1 / self.count)
            error = self.error * (1 - share) + error * share
        self.entries.append((step, error))
        self.count += 1
        return error

    def continued(self) -> Self:
        """A log to add to, which leaves this one as it is without copying a long list."""
        is_last = self.count == len(self.entries)
        return replace(self, entries=self.entries if is_last else self.entries[: self.count])

    def history(self) -> BatchHistory:
        steps, errors = zip(*self.entries[: self.count], strict=True)
        size, inertia, shift, reassigned = map(np.array, zip(*steps, strict=True))
        return BatchHistory(
            size, inertia, shift, reassigned, np.array(errors), self.start, tuple(self.batches)
        )

"""Each method as a start, a step and a refinement."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.kmedoids.alternate import recenter
from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.fasterpam import BLOCK, eager_pass
from fastclust.kmedoids.matrix import Matrix, whole_matrix
from fastclust.kmedoids.pam import best_swap, build
from fastclust.kmedoids.refine import refined
from fastclust.kmedoids.result import StopReason
from fastclust.kmedoids.sample import sample_round, sample_size
from fastclust.kmedoids.search import Search
from fastclust.kmedoids.starts import plusplus
from fastclust.kmedoids.table import Table, tables_for
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.progress import Advance
from fastclust.sources.sampling import draw_distinct

type Step = Callable[[], bool]  # It says whether another is worth taking.
_MOST_BUILT = 4000  # rows of a sample, unless k needs more
_SHAKEN_SAMPLES = 3


class OnMatrix:
    settles_by: StopReason = "no_change"

    def __init__(self, name: str, matrix: Matrix, k: int) -> None:
        self._name, self._k, self._matrix = name, k, matrix
        self.items = self._matrix.points

    @cached_property
    def _tables(self) -> list[Table]:
        width = BLOCK if self._name == "fasterpam" else self.items.n
        return tables_for(self._matrix, self._matrix.present, self._k, width)

    def start(self, init: str, rng: np.random.Generator) -> Array:
        if init == "build":
            return build(self._matrix, self._k)
        return plusplus(self.items, self._matrix.weights, self._k, rng)

    def step(self, assignment: Assignment, rng: np.random.Generator) -> Step:
        if self._name == "alternate":
            return partial(recenter, self._matrix, assignment, *self._tables)
        search = Search(self._matrix, assignment)
        if self._name == "pam":
            return partial(best_swap, search, *self._tables)
        return partial(eager_pass, search, self._tables)

    def refine(
        self, best: Assignment, rng: np.random.Generator, advance: Advance
    ) -> tuple[Assignment, list[float]]:
        return refined(Search(self._matrix, best), self._tables, rng, advance)


class OnSamples:
    settles_by: StopReason = "tolerance"

    def __init__(self, items: Items, weights: Doubles, k: int) -> None:
        self.items, self._weights, self._k = items, weights, k

    def start(self, init: str, rng: np.random.Generator) -> Array:
        size = max(_MOST_BUILT, 2 * self._k) if init == "build" else sample_size(self._k)
        ids = np.sort(draw_distinct(self._weights, size, rng))
        is_whole = len(ids) == np.count_nonzero(self._weights)
        sample = self.items.take(ids)
        weights = self._weights[ids] if is_whole else np.ones(len(ids))
        if init == "build":
            return ids[build(whole_matrix(sample, weights, self._k), self._k)]
        return ids[plusplus(sample, weights, self._k, rng)]

    def step(self, assignment: Assignment, rng: np.random.Generator) -> Step:
        return partial(sample_round, assignment, rng)

    def refine(
        self, best: Assignment, rng: np.random.Generator, advance: Advance
    ) -> tuple[Assignment, list[float]]:
        best, costs = best.copy(), []
        for _ in range(_SHAKEN_SAMPLES):
            swaps = len(best.swaps)
            sample_round(best, rng, shakes=True)
            costs += [best.cost[0]] * (len(best.swaps) > swaps)
            advance(cost=best.cost[0])
        return best, costs

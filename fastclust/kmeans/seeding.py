"""k-means++ (Arthur and Vassilvitskii 2007), plain and with several trials a step."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from fastclust.geometry.space import Space
from fastclust.kmeans.coverage import MOST_CANDIDATES, Capture, Coverage
from fastclust.kmeans.sampling import draw
from fastclust.runtime.arrays import Array
from fastclust.runtime.progress import Advance, silent
from fastclust.sources.points import Points


class _Candidate(NamedTuple):
    slot: int  # its place in the screened batch
    row: int
    most_gain: float
    least_error: float  # it is still a fair draw while its row's error is above this


def default_trials(k: int) -> int:
    return 2 + int(math.log(k))


def random_rows(points: Points, k: int, rng: np.random.Generator) -> Array:
    """k different rows, drawn by weight."""
    if not points.weighted:
        return rng.choice(points.n, k, replace=False)
    present = np.flatnonzero(points.weights)
    keys = np.log(points.weights[present]) + rng.gumbel(size=len(present))
    return present[np.argsort(-keys, kind="stable")[:k]] if k > 1 else present[[keys.argmax()]]


def _draw_batch(coverage: Coverage, size: int, rng: np.random.Generator) -> deque[_Candidate]:
    """Draw ahead for later steps, by rejection sampling.

    A row drawn by its error now, and kept later with the chance (error then / error now), is
    drawn by its error then.
    """
    points, mass = coverage.points, coverage.errors
    if points.weighted:
        mass = mass.copy()
        mass[: points.n] *= points.weights
    rows = draw(mass, size, rng)
    if not len(rows):
        return deque()
    thresholds = coverage.errors[rows] * rng.random(size)
    columns = (range(size), rows.tolist(), coverage.screen(rows), thresholds.tolist())
    return deque(map(_Candidate, *columns))


def _fair_draws(coverage: Coverage, batch: deque[_Candidate], wanted: int) -> list[_Candidate]:
    fair: list[_Candidate] = []
    while batch and len(fair) < wanted:
        candidate = batch.popleft()
        if coverage.errors.item(candidate.row) > candidate.least_error:
            fair.append(candidate)
    return fair


def _best_of(
    coverage: Coverage, candidates: list[_Candidate], row: int, best: Capture
) -> tuple[int, Capture]:
    """Measure only the candidates that can beat `best`. The earliest draw wins a tie."""
    slot = -1
    for candidate in sorted(candidates, key=lambda each: -each.most_gain):
        if candidate.most_gain < best.gain:
            break
        capture = coverage.measure(candidate.slot)
        if (capture.gain, -candidate.slot) > (best.gain, -slot):
            slot, row, best = candidate.slot, candidate.row, capture
    return row, best


def _choose(space: Space, k: int, trials: int, rng: np.random.Generator, advance: Advance) -> Array:
    points = space.points
    coverage = Coverage(space, int(random_rows(points, 1, rng)[0]))
    batch: deque[_Candidate] = deque()
    advance()
    for chosen in range(1, k):
        best_row, best, missing = -1, Capture(-1.0, []), trials
        while missing:
            # Early draws go stale quickly, since each new centre takes many rows.
            size = min(
                MOST_CANDIDATES, trials * (1 + chosen // 3), trials * (k - chosen - 1) + missing
            )
            if not (batch := batch or _draw_batch(coverage, size, rng)):
                return _with_unchosen_rows(points, coverage.chosen, k, rng)
            fair = _fair_draws(coverage, batch, missing)
            missing -= len(fair)
            best_row, best = _best_of(coverage, fair, best_row, best)
        coverage.add(best_row, best)
        advance()
    return np.array(coverage.chosen)


def _with_unchosen_rows(
    points: Points, chosen: list[int], k: int, rng: np.random.Generator
) -> Array:
    """Every row lies on a centre, so the rest are drawn evenly."""
    free = points.present()
    free[chosen] = False
    return np.concatenate(
        [chosen, rng.choice(np.flatnonzero(free), k - len(chosen), replace=False)]
    )


def plusplus_rows(
    space: Space, k: int, trials: int, rng: np.random.Generator, advance: Advance = silent
) -> Array:
    """k different rows. Each step keeps the best of `trials` draws by weight times error."""
    space = space.for_centers(k)
    return space.points.row_numbers(_choose(space, k, trials, rng, advance)).astype(np.intp)

"""k-means++ that draws ahead, and measures only the candidates that can win a step."""

from collections import deque
from typing import NamedTuple

import numpy as np

from fastclust.geometry.space import Space
from fastclust.kmeans.seeding.coverage import Capture, Coverage
from fastclust.kmeans.seeding.sampling import draw
from fastclust.kmeans.seeding.screening import MOST_CANDIDATES
from fastclust.runtime.progress import Advance


class _Candidate(NamedTuple):
    slot: int  # its place in the screened batch
    row: int
    most_gain: float
    least_error: float  # it is still a fair draw while its row's error is above this


def _draw_batch(coverage: Coverage, size: int, rng: np.random.Generator) -> deque[_Candidate]:
    """Draw ahead for later steps, by rejection sampling.

    A row drawn by its error now, and kept later with the chance (error then / error now), is
    drawn by its error then.
    """
    rows = draw(coverage.weights, coverage.errors, size, rng)
    if not len(rows):
        return deque()
    thresholds = coverage.errors[rows] * rng.random(size)
    columns = (range(size), rows.tolist(), coverage.screen(rows), thresholds.tolist())
    return deque(map(_Candidate, *columns, strict=True))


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


def choose_pruned(
    space: Space, first: int, k: int, trials: int, rng: np.random.Generator, advance: Advance
) -> list[int]:
    """k rows from `first` on, or fewer if every row then lies on a centre."""
    coverage = Coverage(space, first, k)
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
                return coverage.chosen
            fair = _fair_draws(coverage, batch, missing)
            missing -= len(fair)
            best_row, best = _best_of(coverage, fair, best_row, best)
        coverage.add(best_row, best)
        advance()
    return coverage.chosen

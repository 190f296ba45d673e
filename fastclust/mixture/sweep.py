"""One pass over the rows, with the E and M steps fused, so that no n x k array exists."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.mixture.block import HEIGHT, Block, load_block, new_block
from fastclust.mixture.densities import (
    NO_MODEL,
    Model,
    density_cost,
    fill_labels,
    fill_log_densities,
    fill_responsibilities,
)
from fastclust.mixture.moments import Moments, Terms, add_block, moments_in, moments_size
from fastclust.runtime.arrays import Array, Doubles, Indices, aligned_zeros, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import load, minimum, store, where
from fastclust.sources.memory import require_memory
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows

_SUBNORMAL, _BELOW_ROUNDING = -708.0, -45.0  # as logarithms of a responsibility
_MOST_PIECES, _MOST_PIECE_BYTES = 64, 48e6
_PIECE_COSTS = (4e5, 2e7)  # A shorter one is not worth its call, and Ctrl-C waits for a longer.
_NO_LABELS, _NONE = np.empty(0, np.uint32), np.empty(0)
_NO_TERMS = Terms(NO_MODEL.means, np.empty(0, bool), _NONE)


class Answers(NamedTuple):
    """For each row; those that are not wanted are empty."""

    labels: Indices
    scores: Doubles
    probabilities: Array


class _Request(NamedTuple):
    cutoff: float  # 0 if no responsibilities are needed
    terms: Terms  # for no components if no moments are wanted
    partition: Indices  # If there is one, it stands in for the model.


@inline
def _take_partition(partition: Indices, top: int, count: int, block: Block) -> None:
    for r in range(count):
        block.labels[r], block.scales[r], block.scores[r] = partition[top + r], 1, 0
    for j in range(block.k):
        for r in range(0, HEIGHT, 8):
            store(block.shares, (j, r), where(load(block.labels, r, 8) == j, 1.0, 0.0))


@inline
def _answer(block: Block, top: int, count: int, answers: Answers) -> None:
    for r in range(count if answers.labels.shape[0] else 0):
        answers.labels[top + r] = block.labels[r]
    for r in range(count if answers.scores.shape[0] else 0):
        answers.scores[top + r] = block.scores[r]
    for r in range(count if answers.probabilities.shape[0] else 0):
        row = answers.probabilities[top + r]
        for j in range(row.shape[0]):
            row[j] = block.shares[j, r] * block.scales[r]


@kernel
def _sweep(
    rows: Rows,
    weights: Doubles,
    model: Model,
    request: _Request,
    block: Block,
    answers: Answers,
    moments: Moments,
    start: int,
    stop: int,
) -> None:
    d = rows.values.shape[1]
    for top in range(start, stop, HEIGHT):
        count = minimum(stop - top, HEIGHT)
        load_block(rows, weights, model.origin, top, count, block)
        if request.partition.shape[0]:
            _take_partition(request.partition, top, count, block)
        else:
            fill_log_densities(model, block, d)
            fill_labels(block)
            if request.cutoff:
                fill_responsibilities(block, request.cutoff)
        _answer(block, top, count, answers)
        if request.terms.origins.shape[0]:
            add_block(block, d, request.terms, moments)


class _Pieces:
    """Sums that each take `height` rows at a time."""

    def __init__(self, n: int, row_cost: float, shape: tuple[int, int, bool]) -> None:
        self.purpose, size = (row_cost, shape), moments_size(*shape)
        shortest, longest = (limit / row_cost for limit in _PIECE_COSTS)
        most = min(_MOST_PIECES, _MOST_PIECE_BYTES / (8 * size), n / max(shortest, 4 * HEIGHT))
        count = 2 ** int(math.log2(max(most, 2)))
        self.height = round_up(math.ceil(min(n / count, longest)), HEIGHT)
        self.memory = aligned_zeros((min(count, math.ceil(n / self.height)), size), np.float64)
        self.sums = [moments_in(row, *shape) for row in self.memory]


class Sweeper:
    """Passes over `points`, for mixtures of k components."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self._k = points, k
        self._blocks = PerWorker(lambda: new_block(k, points.width))
        self._pieces: _Pieces | None = None
        self._no_answers = Answers(_NO_LABELS, _NONE, np.empty((0, 0), points.dtype))

    def answers(
        self,
        model: Model,
        *,
        labels: bool = False,
        scores: bool = False,
        probabilities: bool = False,
    ) -> Answers:
        points, k, n = self.points, self._k, self.points.n
        size = n * k * points.dtype.itemsize * probabilities
        require_memory(
            size, f"A {n:,} x {k:,} matrix of probabilities", "Pass fewer rows at a time."
        )
        answers = Answers(
            np.empty(n * labels, np.uint32),
            np.empty(n * scores),
            np.empty((n * probabilities, k), points.dtype),
        )
        cutoff = _SUBNORMAL if probabilities else _BELOW_ROUNDING * scores
        request = _Request(cutoff, _NO_TERMS, _NO_LABELS)
        nowhere = moments_in(np.empty(moments_size(0, 0, False)), 0, 0, False)
        spread(
            lambda start, stop, worker: _sweep(
                points.rows,
                points.weights,
                model,
                request,
                self._blocks[worker],
                answers,
                nowhere,
                start,
                stop,
            ),
            n,
            n * density_cost(model, points.d),
            step=HEIGHT,
        )
        return answers

    def moments(self, source: Model | Indices, terms: Terms, with_products: bool) -> Moments:
        """Under a model's responsibilities, or under labels.

        Pieces of rows add to their own sums, which are then added in order. The pieces follow
        from the shape alone, so threads change no bit.
        """
        points, shape = self.points, (self._k, self.points.width, with_products)
        model, partition = (source, _NO_LABELS) if isinstance(source, Model) else (NO_MODEL, source)
        least = terms.negligible.item(terms.negligible.argmin())
        cutoff = min(max(math.log(least), _SUBNORMAL), _BELOW_ROUNDING) if least else _SUBNORMAL
        request = _Request(cutoff, terms, partition)
        row_cost = 2 * density_cost(model, points.d) + points.d**2 / 20 * with_products
        if self._pieces is None or self._pieces.purpose != (row_cost, shape):
            self._pieces = _Pieces(points.n, row_cost, shape)
        pieces = self._pieces
        count, height = len(pieces.sums), pieces.height
        pieces.memory.fill(0)

        def task(start: int, stop: int, worker: int) -> None:
            for piece in range(start, stop):
                first, sums = top + piece * height, pieces.sums[piece]
                _sweep(
                    points.rows,
                    points.weights,
                    model,
                    request,
                    self._blocks[worker],
                    self._no_answers,
                    sums,
                    first,
                    min(first + height, points.n),
                )

        for top in range(0, points.n, count * height):
            rows = min(count * height, points.n - top)
            spread(task, math.ceil(rows / height), rows * row_cost)
        return moments_in(np.add.reduce(pieces.memory), *shape)

"""Random streams, and weighted samples of the rows."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, Indices, read_only
from fastclust.runtime.draws import new_stream, uniform_at
from fastclust.runtime.jit import kernel
from fastclust.runtime.simd import minimum
from fastclust.sources.checks import is_sparse
from fastclust.sources.outline import Outline
from fastclust.sources.points import Points, spans
from fastclust.sources.reorder import rows_at

MANY_ROWS = 1_000_000  # Above it, no step may copy the rows or pass over them k times.


class Chances(NamedTuple):
    """A row is kept with the chance `weight * (error * per_error + per_weight) + per_row`."""

    per_weight: Doubles  # by label
    per_row: float = 0.0
    per_error: float = 0.0
    errors: Doubles = np.empty(0)  # by row, like the next; all 0 if it is empty
    labels: Indices = np.empty(0, np.uint32)


def generator(seed: int, run: int, stream: int = 0) -> np.random.Generator:
    """Each run has its own streams, so the order in which runs are done cannot matter."""
    return np.random.default_rng((run, stream, seed))


def evenly(rows: Outline, size: int) -> Chances:
    """About `size` rows by weight, and some light ones; or all, if they are not many more."""
    per_row = 1.0 if rows.n_present <= 1.5 * size else size / (10 * rows.n_present)
    return Chances(np.array([size / rows.total_weight]), per_row)


def rate_for(size: float, total_error: float) -> float:
    """The `per_error` that keeps about `size` rows. It is finite, for rows without error."""
    return min(size / float(total_error), 1e300) if total_error else 1e300


@kernel
def _keep(
    n: int, weights: Doubles, chances: Chances, place: int, kept: Array, worths: Doubles
) -> int:
    count = 0
    for i in range(n):
        weight = weights[i] if weights.shape[0] else 1.0
        if weight == 0:
            continue
        place += 1
        chance = weight * chances.per_weight[chances.labels[i] if chances.labels.shape[0] else 0]
        if chances.errors.shape[0]:
            chance += weight * chances.errors[i] * chances.per_error
        chance += chances.per_row
        if uniform_at(place) < chance:
            kept[count], worths[count], count = i, weight / minimum(chance, 1.0), count + 1
    return count


def _keep_rows(n: int, weights: Doubles, chances: Chances, place: int) -> tuple[Array, Doubles]:
    """The rows that are kept, and weights that undo their chances. No `weights` count as ones.

    Rows of positive weight take the places in a stream from `place` on, so it does not matter how
    they are divided among calls.
    """
    kept, worths = np.empty(n, np.intp), np.empty(n)
    count = _keep(n, read_only(weights), chances, place, kept, worths)
    return kept[:count].copy(), worths[:count].copy()


def draw_by_importance(
    blocks: Iterable[tuple[int, Indices, Doubles, Doubles]],
    total_error: float,
    masses: Doubles,
    size: int,
    rng: np.random.Generator,
) -> tuple[Array, Doubles]:
    """Rows and weights that estimate any centres' cost (Bachem, Lucic and Krause 2017).

    A block is its first row, and its labels, weights and errors. `masses` are the clusters'
    weights. Half of about `size` rows go to the clusters evenly and half by error, so that neither
    a small cluster nor a far row is missed.
    """
    per_weight = size / (2 * len(masses)) / np.where(masses > 0, masses, 1)
    per_error, parts = rate_for(size / 2, total_error), []
    for top, labels, weights, errors in blocks:
        chances = Chances(per_weight, 0.0, per_error, errors, labels)
        kept, worths = _keep_rows(len(labels), weights, chances, new_stream(rng))
        parts.append((kept + top, worths))
    ids, worths = map(np.concatenate, zip(*parts, strict=True))
    return ids, worths


def _draw_part(
    chances: Chances, errors_of: Callable[[Points], Doubles] | None, stream: int, part: Points
) -> tuple[Array, Any, Doubles]:
    chances = chances._replace(errors=errors_of(part)) if errors_of else chances
    ids, worths = _keep_rows(part.n, part.weights, chances, stream + part.first_present)
    return ids + part.first_row, rows_at(part.X, ids), worths


def joined(parts: list[tuple[Array, Any, Doubles]]) -> tuple[Array, Any, Doubles]:
    ids, values, weights = zip(*parts, strict=True)
    stack = import_module("scipy.sparse").vstack if is_sparse(values[0]) else np.concatenate
    return np.concatenate(ids), stack(values), np.concatenate(weights)


def draw_rows(
    rows: Outline,
    chances: Chances,
    rng: np.random.Generator,
    errors_of: Callable[[Points], Doubles] | None = None,
) -> tuple[Array, Any, Doubles]:
    """In one pass: row numbers, the rows as they are stored, and weights that undo `chances`."""
    return joined(rows.map_parts(partial(_draw_part, chances, errors_of, new_stream(rng))))


def draw_distinct(weights: Doubles, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` different rows by weight: the first to ring, of clocks with those rates."""
    rows, waits = np.empty(0, np.intp), np.empty(0)
    for at in spans(len(weights)):
        [present] = weights[at].nonzero()
        more = np.log(rng.exponential(size=len(present))) - np.log(weights[at][present])
        is_early = more <= (np.partition(more, count)[count] if len(more) > count else np.inf)
        rows = np.concatenate([rows, present[is_early] + at.start])
        waits = np.concatenate([waits, more[is_early]])
        first = waits.argsort(kind="stable")[:count]
        rows, waits = rows[first], waits[first]
    return rows

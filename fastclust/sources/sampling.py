"""Random streams, and weighted samples of the rows."""

import copy
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import is_sparse
from fastclust.sources.outline import Outline
from fastclust.sources.points import Points, spans

MANY_ROWS = 1_000_000  # Above it, no step may copy the rows or pass over them k times.
Chances = Callable[[Points], Doubles]


def generator(seed: int, run: int, stream: int = 0) -> np.random.Generator:
    """Each run has its own streams, so the order in which runs are done cannot matter."""
    return np.random.default_rng((run, stream, seed))


def draw_by_importance(
    weights: Doubles,
    errors: Doubles,
    total_error: float,
    masses: Doubles,
    size: int,
    rng: np.random.Generator,
) -> tuple[Array, Doubles]:
    """Rows and weights that estimate any centres' cost (Bachem, Lucic and Krause 2017).

    `masses` is k times the weight of each row's cluster. Half of about `size` rows go to the
    clusters evenly and half by error, so that neither a small cluster nor a far row is missed.
    """
    chances = (weights * errors / total_error + weights / masses) * (size / 2)
    [kept] = (rng.random(len(errors)) < chances).nonzero()
    return kept, weights[kept] / np.minimum(chances[kept], 1)


def _even_chances(per_weight: float, per_row: float, part: Points) -> Doubles:
    return np.broadcast_to(part.weights_of(slice(None)) * per_weight + per_row, part.n)


def evenly(rows: Outline, size: int) -> Chances:
    """About `size` rows by weight, and some light ones; or all, if they are not many more."""
    per_row = 1.0 if rows.n_present <= 1.5 * size else size / (10 * rows.n_present)
    return partial(_even_chances, size / rows.total_weight, per_row)


def uniforms(stream: Any, part: Points) -> Doubles:
    """One for each row of positive weight: its own place in `stream`, however rows are divided."""
    return np.random.Generator(copy.deepcopy(stream).advance(part.first_present)).random(
        part.n_present
    )


def _draw_part(chances_of: Chances, stream: Any, part: Points) -> tuple[Array, Any, Doubles]:
    present = np.flatnonzero(part.weights) if part.n_present < part.n else slice(None)
    chances = chances_of(part)[present]
    [kept] = (uniforms(stream, part) < chances).nonzero()
    ids = kept if isinstance(present, slice) else present[kept]
    return ids + part.first_row, part.X[ids], part.weights_of(ids) / np.minimum(chances[kept], 1)


def joined(parts: list[tuple[Array, Any, Doubles]]) -> tuple[Array, Any, Doubles]:
    ids, values, weights = zip(*parts, strict=True)
    stack = import_module("scipy.sparse").vstack if is_sparse(values[0]) else np.concatenate
    return np.concatenate(ids), stack(values), np.concatenate(weights)


def draw_rows(
    rows: Outline, chances: Chances, rng: np.random.Generator
) -> tuple[Array, Any, Doubles]:
    """In one pass: row numbers, the rows as they are stored, and weights that undo `chances`."""
    stream = np.random.PCG64(rng.integers(2**63))
    return joined(rows.map_parts(partial(_draw_part, chances, stream)))


def draw_distinct(weights: Doubles, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` different rows by weight: the first to ring, of clocks with those rates."""
    rows, waits = np.empty(0, np.intp), np.empty(0)
    for at in spans(len(weights)):
        [present] = weights[at].nonzero()
        more = np.log(rng.exponential(size=len(present))) - np.log(weights[at][present])
        is_early = more < (waits[-1] if len(waits) == count else np.inf)
        rows = np.concatenate([rows, present[is_early] + at.start])
        waits = np.concatenate([waits, more[is_early]])
        first = waits.argsort(kind="stable")[:count]
        rows, waits = rows[first], waits[first]
    return rows

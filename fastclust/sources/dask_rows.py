"""Rows in the partitions of a Dask array or data frame."""

import math
import threading
import uuid
from collections.abc import Callable, Hashable
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastclust.runtime.arrays import round_up
from fastclust.runtime.pool import alone
from fastclust.sources.checks import is_dask, is_sparse
from fastclust.sources.extent import Extent
from fastclust.sources.memory import require_memory
from fastclust.sources.outline import Outline
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS

type Reader = Callable[[Any], Points]
_FAN_IN = 16  # answers that one task combines


def _in_order(X: Any) -> Any:
    """With whole rows in each partition."""
    if X.ndim != 2:
        raise ValueError(f"X must be a 2D Dask array or data frame, but has {X.ndim} dimension(s).")
    is_split = hasattr(X, "chunks") and len(X.chunks[1]) > 1
    return X.rechunk({1: -1}) if is_split else X


def _partitions(X: Any) -> list[Any]:
    return list(X.to_delayed().ravel() if hasattr(X, "chunks") else X.to_delayed())


def _weight_partitions(weights: Any, X: Any) -> list[Any]:
    if weights is None or np.isscalar(weights):
        return [weights] * X.npartitions
    if hasattr(X, "chunks") and not math.isnan(X.shape[0]) and not hasattr(weights, "divisions"):
        import dask.array

        weights = dask.array.asarray(weights)
        if weights.shape == X.shape[:1]:
            return _partitions(weights.rechunk(X.chunks[:1]))
    if is_dask(weights) and weights.npartitions == X.npartitions:
        return _partitions(weights)
    raise ValueError(
        "sample_weight needs one weight for each row. Where the partitions' lengths are not known, "
        "it must be a Dask array or series with the partitions of X."
    )


class Shard:
    """One partition, where it lives. It is None in `points` if it has no rows.

    `state` only saves work. It is left behind when the shard moves, and lost with its worker.
    """

    def __init__(self, rows: Any, weights: Any, read: Reader, number: int) -> None:
        self.points, self.state = None, dict[Hashable, Any]()
        self.lock = threading.Lock()
        if is_sparse(rows):
            raise TypeError("The partitions of X are sparse, but Dask input must be dense.")
        if len(rows):
            try:
                with alone():
                    self.points = read(rows)
                    self.points.weigh(weights, as_part=True)
            except (ValueError, TypeError) as error:
                raise type(error)(f"In partition {number}: {error}") from None

    def __getstate__(self) -> Any:
        return [self.points]  # pickle would not restore a bare None.

    def __setstate__(self, state: Any) -> None:
        [self.points], self.state, self.lock = state, {}, threading.Lock()

    def __sizeof__(self) -> int:
        """Dask moves tasks to the larger data."""
        return int(self.points.X.nbytes) if self.points else 0


class _Census(NamedTuple):
    n: int
    n_present: int
    total_weight: float
    extent: Extent
    weight_extent: Extent
    form: tuple[int, np.dtype[Any], bool]  # d, the centres' dtype, and whether on the sphere


def _count(shard: Shard) -> _Census | None:
    if (points := shard.points) is None:
        return None
    form = points.d, points.dtype, points.on_sphere
    return _Census(
        points.n, points.n_present, points.total_weight, points.extent, points.weight_extent, form
    )


def _union(extents: tuple[Extent, ...]) -> Extent:
    lows, highs, quanta = zip(*extents, strict=True)
    return Extent(min(lows), max(highs), min(quanta))


class _Task:
    """An opaque callable, whose contents Dask does not search for collections."""

    def __init__(self, function: Callable[[Any], Any], place: tuple[Any, ...]) -> None:
        self._function, self._place = function, place

    def __call__(self, shard: Shard) -> Any:
        with shard.lock, alone():
            assert shard.points
            shard.points.join(*self._place)
            return self._function(shard)


def _on_points[T](function: Callable[[Points], T], shard: Shard) -> list[T]:
    assert shard.points
    return [function(shard.points)]


def _runs_here() -> bool:
    import dask.base

    return not hasattr(dask.base.get_scheduler(), "__self__")  # A cluster's is its client's method.


class Shards(Outline):
    """The partitions are computed once, and held by the scheduler for as long as this lives."""

    def __init__(self, X: Any, sample_weight: Any, read: Reader) -> None:
        import dask

        X = _in_order(X)
        if _runs_here() and hasattr(X, "chunks") and not math.isnan(X.nbytes):
            require_memory(X.nbytes, "Holding X", "Use a distributed cluster, or a mapped file.")
        pairs = zip(_partitions(X), _weight_partitions(sample_weight, X), strict=True)
        made = (dask.delayed(Shard)(*pair, read, number) for number, pair in enumerate(pairs))
        shards = dask.persist(*made)
        counts = dask.compute(*map(dask.delayed(_count), shards))
        self._shards = [shard for shard, count in zip(shards, counts, strict=True) if count]
        if not self._shards:
            raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")
        sizes, present, weights, extents, weight_extents, forms = zip(
            *filter(None, counts), strict=True
        )
        if len(set(forms)) > 1:
            raise ValueError("The partitions of X differ in their columns or dtype. Use X.astype.")
        self.n, self.n_present, self._total_weight = sum(sizes), sum(present), math.fsum(weights)
        if not self.n_present:
            raise ValueError("sample_weight is zero in every row.")
        (self.d, self.dtype, self.on_sphere), self._extent = forms[0], _union(extents)
        self.width, self.weight_extent = round_up(self.d, COLUMNS), _union(weight_extents)
        self.weighted = sample_weight is not None
        self._places = np.cumsum([(0, 0), *zip(sizes, present, strict=True)], axis=0)[:-1].tolist()
        self.require_summable()

    @property
    def extent(self) -> Extent:
        return self._extent

    @property
    def total_weight(self) -> float:
        return self._total_weight

    def fold[T](self, function: Callable[[Shard], T], combine: Callable[[T, T], T]) -> T:
        """Combine the shards' answers in order, on the workers while there are many."""
        import dask

        whole = self.extent, self.weight_extent
        answers = [
            dask.delayed(_Task(function, (*whole, *place)), name=f"fastclust-{uuid.uuid4().hex}")(
                shard
            )
            for shard, place in zip(self._shards, self._places, strict=True)
        ]
        while len(answers) > _FAN_IN:
            groups = (answers[at : at + _FAN_IN] for at in range(0, len(answers), _FAN_IN))
            answers = [dask.delayed(reduce)(combine, group) for group in groups]
        result: T = reduce(combine, dask.compute(*answers))
        return result

    def map_parts[T](self, function: Callable[[Any], T]) -> list[T]:
        return self.fold(partial(_on_points, function), add)


def _apply(function: Callable[..., Any], if_empty: Any, rows: Any, *weights: Any) -> Any:
    with alone():
        return function(rows, *weights) if rows.shape[0] else if_empty


def map_rows(
    function: Callable[[Any], Any], X: Any, dtype: DTypeLike, width: int | None = None
) -> Any:
    """A lazy array of `function` of each partition, which gives one entry or `width` for a row."""
    import dask
    import dask.array

    X, tail = _in_order(X), () if width is None else (width,)
    lengths = X.chunks[0] if hasattr(X, "chunks") else [math.nan] * X.npartitions
    empty = np.empty((0, *tail), dtype)
    apply, shared = dask.delayed(_apply), dask.delayed(function, pure=False, traverse=False)
    parts = [
        dask.array.from_delayed(apply(shared, empty, rows), (length, *tail), meta=empty)
        for rows, length in zip(_partitions(X), lengths, strict=True)
    ]
    return dask.array.concatenate(parts)


def sum_rows(function: Callable[[Any, Any], Any], X: Any, sample_weight: Any) -> Any:
    """The sum of `function(rows, weights)` over the partitions that have any weight."""
    import dask

    X, shared = _in_order(X), dask.delayed(partial(_if_weighty, function), traverse=False)
    pairs = zip(_partitions(X), _weight_partitions(sample_weight, X), strict=True)
    parts = dask.compute(*(dask.delayed(_apply)(shared, None, *pair) for pair in pairs))
    if all(part is None for part in parts):
        raise ValueError("X has no rows, or sample_weight is zero in every row.")
    return sum(part for part in parts if part is not None)


def _if_weighty(function: Callable[[Any, Any], Any], rows: Any, weights: Any) -> Any:
    return function(rows, weights) if weights is None or np.any(weights) else None

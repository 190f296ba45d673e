"""Checked, weighted rows in memory."""

import math
import mmap
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Array, Doubles, Indices, read_only, round_up
from fastclust.runtime.jit import kernel
from fastclust.sources.checks import MOST_COLUMNS, as_matrix, as_weights, require_finite
from fastclust.sources.distinct import Distinct
from fastclust.sources.extent import Extent, measure
from fastclust.sources.outline import UNIT_WEIGHTS, Outline
from fastclust.sources.reorder import taken
from fastclust.sources.rows import COLUMNS, Rows, ScaledRows, as_rows, padded

NONE = read_only(np.empty(0))  # of weights or scales
_CELLS_AT_ONCE = 2**18
_PART = 2**18  # rows, whose temporaries then stay small
_WORTH_SPARING = 500e6  # bytes of a mapped file


def spans(n: int) -> list[slice]:
    return [slice(top, min(top + _PART, n)) for top in range(0, n, _PART)]


@kernel
def _add_by_label(labels: Indices, weights: Array, totals: Doubles) -> None:
    for i in range(labels.shape[0]):
        totals[labels[i]] += weights[i] if weights.shape[0] else 1.0


def weight_by(labels: Indices, weights: Array, k: int) -> Doubles:
    """No `weights` count as ones. `bincount` would copy its input."""
    _add_by_label(read_only(labels), read_only(weights), totals := np.zeros(k))
    return totals


class Points(Outline):
    """The rows of one job. Unless `lazy`, they are checked at once to be finite.

    Attributes
    ----------
    X, rows : the (n, d) matrix, and the same as kernels read it
    weights : one for each row, or empty if there are none
    scales : for rows on the unit sphere, what each is multiplied by as it is read; else empty
    row_size : the values stored for an average row, which costs follow
    order : for a reordered copy (see `stand_ins.py`), each row's position before
    repeats : for merged rows, whose weights count their copies, where those copies are
    first_row, first_present : for a part, how many rows come before it, and how many with weight
    """

    first_row = first_present = 0

    def __init__(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        name: str = "X",
        lazy: bool = False,
        most_columns: int = MOST_COLUMNS,
    ) -> None:
        matrix, self.dtype = self._check(X, name, most_columns)
        self.d = matrix.shape[1]
        self.width, self._name = round_up(self.d, COLUMNS), name
        self.order: Indices | None = None
        self.repeats: Distinct | None = None
        self._hold(matrix, NONE)
        is_copy = matrix is not X and self.rows.values.base is matrix
        self.copied_bytes = self.rows.values.nbytes if is_copy else 0  # Only dense filters ask.
        self._extent = None if lazy else self._finite_extent()
        self.weigh(sample_weight)

    def _check(self, X: ArrayLike, name: str, most_columns: int) -> tuple[Any, np.dtype[Any]]:
        return as_matrix(X, name, most_columns)

    def _hold(self, X: Any, scales: Doubles) -> None:
        self.X, self.scales = X, scales if scales is NONE else read_only(scales)
        self.n, self.on_sphere = X.shape[0], len(scales) > 0
        self.rows = self._as_rows()
        self.row_size: float = self.rows.values.size / self.n

    def _as_rows(self) -> Rows:
        return ScaledRows(*as_rows(self.X), self.scales) if self.on_sphere else as_rows(self.X)

    def _finite_extent(self) -> Extent:
        extent = measure(self.X)
        if not extent.is_finite:
            require_finite(self.X, self._name)
        return extent

    def _copy_rows(self, ids: Indices) -> Any:
        return taken(self.rows.values, ids).view(self.X.dtype)

    def weigh(self, sample_weight: ArrayLike | None, *, as_part: bool = False) -> None:
        """The weights of only a part of a job's rows may be all 0, or all 1."""
        self.weights, self.weight_extent = NONE, UNIT_WEIGHTS
        if sample_weight is not None:
            weights = read_only(as_weights(sample_weight, self.n, may_be_zero=as_part))
            # Ones give the same fit as no weights.
            if (extent := measure(weights))[:2] != (1, 1) or as_part:
                self.weights, self.weight_extent = weights, extent
        self.weighted = len(self.weights) > 0
        self.n_present = int(np.count_nonzero(self.weights)) if self.weighted else self.n

    def join(
        self, extent: Extent, weight_extent: Extent, first_row: int, first_present: int
    ) -> None:
        """Take its place among the rows that have these extents."""
        self._extent, self.weight_extent = extent, weight_extent
        self.first_row, self.first_present = first_row, first_present

    def map_parts[T](self, function: Callable[[Any], T]) -> list[T]:
        if self.n <= _PART:
            return [function(self)]
        results, present = [], 0
        for rows in spans(self.n):
            part = self.span(rows)
            part.weigh(self.weights[rows] if self.weighted else None, as_part=True)
            part.join(self.extent, self.weight_extent, rows.start, present)
            results.append(function(part))
            present += part.n_present
        return results

    @property
    def is_mapped(self) -> bool:
        """Whether the rows are a large file, which must be read in order and never copied."""
        if self.rows.values.nbytes <= _WORTH_SPARING:
            return False
        owner: object = self.rows.values
        while isinstance(owner, np.ndarray):
            owner = owner.base
        return isinstance(owner, mmap.mmap)

    def __getstate__(self) -> dict[str, Any]:
        """`rows` is a view of `X`, which pickle would send twice."""
        return {name: value for name, value in vars(self).items() if name != "rows"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, weights=read_only(state["weights"]))
        self._hold(self.X, self.scales)

    def __copy__(self) -> Self:
        """Without the detour through the state above."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    @property
    def extent(self) -> Extent:
        self._extent = self._extent or self._finite_extent()
        return self._extent

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum()) if self.weighted else self.n

    @property
    def has_even_weights(self) -> bool:
        """Whether all positive weights are equal. Such rows are drawn as unweighted ones are."""
        heaviest = self.weight_extent.highest
        return (
            not self.weighted or int(np.count_nonzero(self.weights == heaviest)) == self.n_present
        )

    @property
    def longest_row(self) -> int:
        return self.d

    def at(self, ids: Array | slice) -> Any:
        """These rows in float64, as kernels see them."""
        values = (self.X[ids] if isinstance(ids, slice) else self.X.take(ids, 0)).astype(np.float64)
        return values * self.scales[ids, None] if self.on_sphere else values

    def as_centers(self, ids: Array | slice) -> Doubles:
        return padded(self.at(ids))

    def as_center(self, row: int) -> Doubles:
        """One row, padded and rounded as centres are."""
        center: Doubles = self.as_centers(np.array([row]))[0].astype(self.dtype).astype(np.float64)
        return center

    def weights_of(self, ids: Array | slice) -> Doubles | float:
        return self.weights[ids] if self.weighted else 1.0

    def weight_by(self, labels: Indices, k: int) -> Doubles:
        """The total weight of each label."""
        return weight_by(labels[: self.n], self.weights, k)

    def differ(self, ids: Array, row: int) -> Array:
        """A mask of the rows `ids` that are not equal to `row`."""
        blocks = np.array_split(ids, 1 + int(len(ids) * self.row_size) // _CELLS_AT_ONCE)
        return np.concatenate([self._differ(block, row) for block in blocks])

    def _differ(self, ids: Array, row: int) -> Array:
        mask: Array = (self.at(ids) != self.at(np.array([row]))).any(axis=1)
        return mask

    def scaled(self, scales: Doubles) -> Self:
        """The same memory, with each row read times its scale, which makes its length 1."""
        other = self.__copy__()
        other._hold(self.X, scales)
        exponent = math.frexp(self.extent.quantum)[1] + math.frexp(scales.min())[1]
        other._extent = Extent(-1.001, 1.001, math.ldexp(1.0, max(exponent - 54, -1074)))
        return other

    def subset(self, ids: Indices) -> Self:
        """A copy of the rows `ids`, without weights."""
        return self._part(self._copy_rows(ids), ids)

    def span(self, rows: slice) -> Self:
        """Consecutive rows, without weights. Dense ones are not copied."""
        return self._part(self.X[rows], rows)

    def _part(self, X: Any, ids: Indices | slice) -> Self:
        other = self.__copy__()
        other._hold(X, self.scales[ids] if self.on_sphere else NONE)
        other.order = other.repeats = None
        other.weigh(None)
        return other

    def present(self) -> Array:
        """A mask of the rows whose weight is above zero."""
        return self.weights > 0 if self.weighted else np.ones(self.n, bool)

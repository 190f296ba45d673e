"""Gower's dissimilarity (1971), for tables of numbers, categories and missing values."""

import datetime
import numbers
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.formulas import SharedGaps
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import as_weights, is_sparse, require_finite
from fastclust.sources.points import Points

_CATEGORY_DTYPES = ("category", "categorical", "enum", "bool")  # pandas' and polars' names
_QUANTITIES = (numbers.Number, datetime.date, datetime.time, datetime.timedelta, np.datetime64)
_UNSEEN = -1.0


class _Column(NamedTuple):
    label: Hashable
    cells: Array
    is_categorical: bool  # by its dtype


def _as_table(X: Any) -> Array:
    return X if isinstance(X, np.ndarray) else np.array(X, object)


def columns_of(X: Any, name: str) -> list[_Column]:
    if hasattr(X, "columns"):
        named = X.to_dict().items() if hasattr(X, "get_columns") else X.items()
        columns = [
            _Column(label, np.asarray(s), str(s.dtype).lower().startswith(_CATEGORY_DTYPES))
            for label, s in named
        ]
    elif is_sparse(X) or (table := _as_table(X)).ndim != 2:
        raise ValueError(f"For metric='gower', {name} must be a frame or a dense 2D table.")
    else:
        columns = [_Column(at, cells, False) for at, cells in enumerate(table.T)]
    if not columns or not len(columns[0].cells):
        raise ValueError(f"{name} is empty. It needs at least one row and one column.")
    return columns


def is_missing(cell: Any) -> bool:
    """None, or anything that is not plainly equal to itself: NaN, NaT and pandas' NA."""
    is_itself = cell == cell
    return cell is None or not (is_itself is True or is_itself is np.True_)


def _is_quantity(cell: Any) -> bool:
    return isinstance(cell, _QUANTITIES) or hasattr(cell, "to_timestamp")  # pandas' Period


def _in_seconds(times: Any) -> Any:
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")


def _as_number(cell: Any) -> float:
    cell = cell.to_timestamp() if hasattr(cell, "to_timestamp") else cell
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(_in_seconds(cell))
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date(1970, 1, 1), cell)
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, datetime.datetime):
        return cell.replace(tzinfo=cell.tzinfo or datetime.UTC).timestamp()
    if isinstance(cell, datetime.date):
        return (cell - datetime.date(1970, 1, 1)).total_seconds()
    return float(cell)


def _distinct(cells: Array) -> Iterator[Any]:
    return (cell for cell in dict.fromkeys(cells.tolist()) if not is_missing(cell))


def _quantities(column: _Column, name: str) -> Doubles:
    """Dates and durations count in seconds."""
    cells = column.cells
    if cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    if cells.dtype.kind in "mM":
        return np.array(_in_seconds(cells))
    for cell in _distinct(cells):
        if not _is_quantity(cell):
            raise ValueError(
                f"Column {column.label!r} of {name} mixes numbers with {cell!r}. Make missing "
                f"values None or NaN, or pass categorical=[{column.label!r}] to the metric."
            )
    return np.array([np.nan if is_missing(cell) else _as_number(cell) for cell in cells.tolist()])


def _holds_quantities(column: _Column) -> bool:
    if column.is_categorical:
        return False
    return column.cells.dtype.kind in "iufmM" or any(map(_is_quantity, _distinct(column.cells)))


class _Table(Vectors):
    may_be_invalid = True

    def originals(self, X: Any, ids: Array) -> Any:
        if hasattr(X, "iloc"):
            return X.iloc[ids]
        return X[ids] if hasattr(X, "columns") else _as_table(X)[ids]


@dataclass(frozen=True, eq=False)
class Gower:
    """The metric for tables like those that it was learnt from."""

    codes: Sequence[dict[Any, float] | None]  # for each column of categories
    scales: Doubles  # 1 / range for quantities, and 1 for categories

    def encode(self, X: Any, name: str) -> Doubles:
        columns = columns_of(X, name)
        if len(columns) != len(self.codes):
            raise ValueError(f"{name} has {len(columns)} features, but needs {len(self.codes)}.")
        values = np.empty((len(columns[0].cells), len(columns)), order="F")
        for at, (column, codes) in enumerate(zip(columns, self.codes, strict=True)):
            if codes is None:
                values[:, at] = _quantities(column, name)
            else:
                known = dict.fromkeys(_distinct(column.cells), _UNSEEN) | codes
                values[:, at] = [known.get(cell, np.nan) for cell in column.cells.tolist()]
        if np.isinf(values).any():
            require_finite(np.where(np.isnan(values), 0, values), name)
        return values

    def __call__(self, X: Any, name: str) -> Vectors:
        points = Points(self.encode(X, name), lazy=True)
        return _Table(points, SharedGaps(self.scales), np.dtype(np.float64))


def learn_gower(
    tables: dict[str, Any],
    sample_weight: ArrayLike | None,
    categorical: Collection[Hashable] | str | None = None,
) -> Gower:
    """Find the columns' kinds, categories and ranges. Rows of weight 0 widen no range."""
    first, *rest = (columns_of(X, name) for name, X in tables.items())
    labels = [column.label for column in first]
    listed = (
        [categorical]
        if isinstance(categorical, str)
        else list(() if categorical is None else categorical)
    )
    by_name = dict[Hashable, int](
        zip([*range(len(labels)), *labels], 2 * [*range(len(labels))], strict=True)
    )
    if unknown := [each for each in listed if each not in by_name]:
        raise ValueError(f"categorical lists {unknown}, but X has no such column.")
    if any([c.label for c in other] != labels for other in rest):
        raise ValueError("X and Y must have the same columns, in the same order.")
    codes: list[dict[Any, float] | None] = []
    for at, parts in enumerate(zip(first, *rest, strict=True)):
        if at not in map(by_name.get, listed) and any(map(_holds_quantities, parts)):
            codes.append(None)
        else:
            found = dict.fromkeys(cell for part in parts for cell in _distinct(part.cells))
            codes.append({cell: float(code) for code, cell in enumerate(found)})
    draft = Gower(codes, np.ones(len(codes)))
    values = np.concatenate([draft.encode(X, name) for name, X in tables.items()])
    if sample_weight is not None:
        values = values[as_weights(sample_weight, len(values)) > 0]
    ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
    is_scaled = np.array([each is None for each in codes]) & (ranges > 0)
    return Gower(codes, 1 / np.where(is_scaled, ranges, 1))

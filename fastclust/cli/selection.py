"""Which of a table's columns and rows are data."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastclust.cli.files.cells import Cells
from fastclust.cli.files.sheet import Sheet
from fastclust.runtime.arrays import Array

_FEWEST_ROW_NUMBERS = _FEWEST_SUMMED = 10
_GLANCE = 1000  # rows, which rule most columns out
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|index|rownames?|no|nr)\.?|#|unnamed: 0|column0|__index_level_0__)"
    r"|.*[a-z]I[Dd]|(?i:(customer|client|user|order|product|row|record)[\W_]?(id|no|number))"
)


class Frame:
    """Columns by name: floats, or objects for text. It is as much of a frame as fastclust needs."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays, self.columns = arrays, list(arrays)
        self.shape = len(arrays[self.columns[0]]), len(arrays)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(np.column_stack(list(self._arrays.values())), dtype)

    def items(self) -> Iterator[tuple[str, Array]]:
        return iter(self._arrays.items())

    def rows(self, selected: Array) -> Frame:
        return Frame({name: column[selected] for name, column in self.items()})


def is_missing(column: Array) -> Array:
    mask: Array = np.equal(column, np.array(None)) if column.dtype == object else np.isnan(column)
    return mask


def _fold(name: str) -> str:
    return " ".join(name.casefold().removeprefix("'").split())


def find(names: list[str], wanted: str) -> int:
    """By its name, in any letter case and spacing."""
    if wanted in names:
        return names.index(wanted)
    folded = list(map(_fold, names))
    if _fold(wanted) in folded:
        return folded.index(_fold(wanted))
    near = difflib.get_close_matches(wanted, names, 1)
    listed = ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)
    raise ValueError(
        f"There is no column {wanted!r}. "
        + (f"Did you mean {near[0]!r}?" if near else f"The columns are {listed}.")
    )


def find_all(names: list[str], lists: list[str]) -> list[int]:
    """Each entry is a name, or names with commas between."""
    wanted = (part for each in lists for part in ([each] if each in names else each.split(",")))
    return list(dict.fromkeys(find(names, each) for each in wanted))


def blank_totals(arrays: dict[int, Array]) -> list[str]:
    """Make the last row missing, if it holds the sums of those above. Return a note on that."""
    numbers = [column for column in arrays.values() if column.dtype != object]
    row = max((len(c) - 1 - int(np.isnan(c[::-1][:_GLANCE]).argmin()) for c in numbers), default=0)
    filled = [column for column in numbers if np.isfinite(column[row]) and column[row]]
    if not filled or not all(
        np.count_nonzero(np.nan_to_num(column[: min(row, _GLANCE)])) >= _FEWEST_SUMMED
        and np.isclose(np.nansum(column[:row]), column[row], rtol=1e-6, atol=0)
        for column in filled
    ):
        return []
    for column in arrays.values():
        column[row] = None
    return [f"left out, as totals: data row {row + 1}"]


def _numbers_rows(name: str, column: Array) -> bool:
    """Whether it counts up by one, or is named like an identifier and is one."""
    first = column[:_GLANCE][~np.isnan(column[:_GLANCE])]
    is_named = bool(_ID_NAME.fullmatch(name))
    if (first % 1).any() or not (is_named or (np.diff(first) == 1).all()):
        return False
    values = column[~np.isnan(column)]
    if (np.diff(values) == 1).all():
        return len(values) >= (3 if is_named else _FEWEST_ROW_NUMBERS)
    return (
        is_named
        and len(values) >= _FEWEST_ROW_NUMBERS
        and len(np.unique(values)) >= 0.9 * len(values)
    )


def select(
    sheet: Sheet, cells: Cells, candidates: list[int], *, are_chosen: bool, takes_text: bool
) -> tuple[Frame, list[str]]:
    """The columns to cluster, and notes on the others. Columns that `are_chosen` are all taken."""
    names, numeric = sheet.names, cells.numeric(candidates)
    arrays = dict(zip(numeric, cells.numbers(numeric), strict=True))
    texts = [at for at in candidates if at not in arrays]
    if takes_text:
        arrays.update(zip(texts, cells.texts(texts), strict=True))
    elif are_chosen and texts:
        raise ValueError(
            f"Column {names[texts[0]]!r} is text, or empty. kmedoids and dbscan take text with "
            "--metric gower."
        )
    notes = blank_totals(arrays)
    reasons = {
        at: "text or empty" for at in candidates if at not in arrays or is_missing(arrays[at]).all()
    }
    if not are_chosen:
        others = {at: "row numbers" for at in numeric if _numbers_rows(names[at], arrays[at])}
        others |= {
            at: "earlier clusters" for at in arrays if re.fullmatch(r"cluster(_\d+)?", names[at])
        }
        reasons |= others if len(reasons | others) < len(candidates) else {}
    if len(reasons) == len(candidates):
        raise ValueError(
            "The table has no column of numbers; it was read as "
            f"{', '.join(map(repr, names[:20]))}. If that is wrong, pass --delimiter or "
            "--skip-rows. For text, use kmedoids --metric gower."
        )
    for reason in dict.fromkeys(reasons.values()):
        notes.append(
            f"left out, as {reason}: "
            + listing([names[at] for at in reasons if reasons[at] == reason])
        )
    return Frame({names[at]: arrays[at] for at in candidates if at not in reasons}), notes


def listing(names: list[str]) -> str:
    return ", ".join(names[:100]) + f" and {len(names) - 100:,} more" * (len(names) > 100)

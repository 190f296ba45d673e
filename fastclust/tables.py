"""Results as tables, for a terminal, a notebook and a data frame."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

_MOST_ROWS, _WIDTH = 60, 100


def printable(text: str) -> str:
    """Without escape codes or line breaks, which a column's name could otherwise smuggle in."""
    return "".join(each if each.isprintable() else " " for each in text)


def show(value: Any, digits: int = 4) -> str:
    """A cell for people to read."""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        is_whole = 10**digits <= abs(float(value)) < 1e15
        return f"{value:,.0f}" if is_whole else f"{value:.{digits}g}"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(str(value))


class Table(dict[str, Any]):
    """Equally long columns, by name. `pandas.DataFrame` and `polars.DataFrame` accept it."""

    def add(self, name: str, values: Any) -> None:
        """A column whose name comes from the user, and so may already be taken."""
        while name in self:
            name += "_"
        self[name] = values

    def _cells(self) -> list[list[str]]:
        """By column, each with its heading. The middle of a long table is left out."""
        half = _MOST_ROWS // 2
        return [
            [printable(name), *map(show, values)]
            if len(values) <= _MOST_ROWS
            else [printable(name), *map(show, values[:half]), "...", *map(show, values[-half:])]
            for name, values in self.items()
        ]

    def _are_text(self) -> list[bool]:
        return [len(values) > 0 and isinstance(values[0], str) for values in self.values()]

    def __repr__(self) -> str:
        """Columns that do not fit a line go on below, beside the first one again."""
        first, *rest = (
            [(cell.ljust if is_text else cell.rjust)(max(map(len, cells))) for cell in cells]
            for cells, is_text in zip(self._cells(), self._are_text(), strict=True)
        )
        blocks = [first]
        for cells in rest:
            if blocks[-1] is not first and len(blocks[-1][0]) + 2 + len(cells[0]) > _WIDTH:
                blocks.append(first)
            blocks[-1] = [f"{line}  {cell}" for line, cell in zip(blocks[-1], cells, strict=True)]
        return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks)

    def _repr_html_(self) -> str:
        sides = ["left" if is_text else "right" for is_text in self._are_text()]
        rows = (
            "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            for at, row in enumerate(zip(*self._cells(), strict=True))
            for tag in ["td" if at else "th"]
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

    def to_frame(self) -> Any:
        """As a pandas frame."""
        import pandas as pd

        return pd.DataFrame(dict(self))


class Tabular(ABC):
    """A result that shows itself as a table and a few sentences."""

    @property
    @abstractmethod
    def table(self) -> Table: ...

    @property
    @abstractmethod
    def notes(self) -> Sequence[str]: ...

    @property
    def _shown(self) -> Table:
        return self.table

    def __repr__(self) -> str:
        notes = (textwrap.fill(printable(note), _WIDTH) for note in self.notes)
        return "\n".join([repr(self._shown), "", *notes]).rstrip()

    def _repr_html_(self) -> str:
        return self._shown._repr_html_() + "".join(f"<p>{html.escape(n)}</p>" for n in self.notes)

    def to_frame(self) -> Any:
        """`table` as a pandas frame."""
        return self.table.to_frame()

"""Reading a sheet's cells as numbers or as text."""

import re

import numpy as np

from fastclust.cli.files.headings import LONGEST_TITLE, MISSING
from fastclust.cli.files.sheet import Dialect, Sheet, quoted
from fastclust.runtime.arrays import Array, Doubles

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)")
_NUMBER_LIKE = quoted(  # also with a currency or a unit, or a spreadsheet's error
    r"^(\W{0,3}|[A-Z]{3}\s)\.?\d[\d\s.,'\x{2019}\x{a0}\x{202f}]*([eE][-+]?\d+)?"
    r"(\W{0,3}|\s\pL{1,5}|[kcm]?[gml]|k)$|^#[A-Z/0]+[!?]$"
)
_DATE_LIKE = quoted(r"^\d{1,4}\.\d{1,2}\.(\d{2}|\d{4})$")
_BLANKS = quoted(" \t\xa0")
_SAMPLE, _ENOUGH = 10_000, 100  # cells, to tell whether a column is mostly numbers


class Cells:
    def __init__(self, sheet: Sheet, dialect: Dialect) -> None:
        self._sheet, self._dialect = sheet, dialect
        marks = [*MISSING, *(mark.strip().lower() for mark in dialect.na)]
        self._marks = ", ".join(map(quoted, marks))

    def _is_typed(self, at: int) -> bool:
        return bool(_NUMERIC_TYPE.fullmatch(self._sheet.types[at]))

    def _text(self, at: int) -> str:
        return f"trim(c{at}::VARCHAR, {_BLANKS})"

    def _is_filled(self, at: int) -> str:
        return f"lower({self._text(at)}) NOT IN ({self._marks})"

    def _number(self, at: int) -> str:
        """NaN for a missing value, and infinity for a cell that is no finite number."""
        if self._is_typed(at) and not self._dialect.na:
            return f"coalesce(c{at}::DOUBLE, 'nan')"
        text, mark = f"replace({self._text(at)}, '\u2212', '-')", self._dialect.thousands
        if mark and not self._is_typed(at):
            gap = r"[ \x{a0}\x{202f}]" if mark == " " else f"[{mark}]"
            grouped = quoted(rf"^[-+]?[1-9]\d{{0,2}}({gap}\d{{3}})+([.,]\d*)?$")
            plain = f"regexp_replace({text}, {quoted(gap)}, '', 'g')"
            text = f"if(regexp_matches({text}, {grouped}), {plain}, {text})"
        if self._dialect.decimal == "," and not self._is_typed(at):
            text = f"translate({text}, ',.', '.,')"
        careful = f"if({self._is_filled(at)}, coalesce(try_cast({text} AS DOUBLE), 'inf'), 'nan')"
        is_plain = not (mark or self._dialect.na or self._dialect.decimal == ",")
        return f"coalesce(try_cast(c{at} AS DOUBLE), {careful})" if is_plain else careful

    def _number_counts(self, columns: list[int], step: int) -> list[list[int]]:
        """For each column: the cells that are filled, and those that look like numbers."""
        counts = (
            f"""[count(*) FILTER ({self._is_filled(at)}), count(*) FILTER ({self._is_filled(at)}
            AND regexp_matches({self._text(at)}, {_NUMBER_LIKE})
            AND NOT regexp_matches({self._text(at)}, {_DATE_LIKE}))]"""
            for at in columns
        )
        return (
            list(self._sheet.value(f"[{', '.join(counts)}]", f"row % {step} = 0"))
            if columns
            else []
        )

    def numeric(self, columns: list[int]) -> list[int]:
        """Those that are mostly numbers, by an even sample unless that has few values."""
        texts = [at for at in columns if self._sheet.types[at] == "VARCHAR"]
        step = 1 + self._sheet.n // _SAMPLE
        counts = dict(zip(texts, self._number_counts(texts, step), strict=True))
        thin = [at for at in texts if counts[at][0] < _ENOUGH and step > 1]
        counts.update(zip(thin, self._number_counts(thin, 1), strict=True))
        found = {at for at, (filled, numbers) in counts.items() if 2 * numbers >= filled > 0}
        return [at for at in columns if at in found or self._is_typed(at)]

    def _unreadable(self, at: int, row: int) -> ValueError:
        text = self._sheet.value(self._text(at), f"row = {row}")
        if (
            re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text)
            and self._dialect.decimal != ","
        ):
            hint = (
                "Pass --thousands ',' if the comma groups digits, or --decimal ',' if it is "
                "a decimal mark."
            )
        elif re.fullmatch(r"[-+]?[1-9]\d{0,2}([. '\xa0\u202f]\d{3})+([.,]\d*)?", text):
            mark = next(each for each in text[1:] if not each.isdigit())
            hint = (
                f"If that mark groups digits, pass --thousands {' ' if mark.isspace() else mark!r}."
            )
            hint += " Pass --decimal ',' too." * (
                ("," in text or mark == ".") and self._dialect.decimal != ","
            )
        elif re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", text):
            hint = "If the comma is a decimal mark, pass --decimal ','."
        elif any(map(str.isdigit, text)) and not text.startswith("#"):
            hint = "Write it as a plain number, or leave the column out with --exclude."
        else:
            hint = f"If it is a missing value, pass --na {text[:40]!r}."
            hint += " If it is a heading, pass --skip-rows." * (
                row < LONGEST_TITLE and text[:1].isalpha()
            )
        name = self._sheet.names[at]
        return ValueError(
            f"Column {name!r} is mostly numbers, but data row {row + 1} has {text[:40]!r}. {hint}"
        )

    def _require_unambiguous(self, at: int, values: Doubles) -> None:
        """Where commas do not part the cells, 950 beside 1.200 may well mean twelve hundred."""
        dialect, text = self._dialect, self._text(at)
        if self._sheet.delimiter == "," or dialect.decimal or dialect.thousands:
            return
        if (
            np.nanmax(abs(values), initial=0) < 1000
            and (values % 1 == 0).any()
            and (values % 1 > 0).any()
        ):
            shape = rf"regexp_matches({text}, '^-?(\d{{1,3}}|[1-9]\d{{0,2}}\.\d{{3}})$')"
            rule = f"bool_and({shape}) AND NOT bool_and(contains({text}, '.'))"
            if self._sheet.value(rule, self._is_filled(at)):
                row = int((values % 1 > 0).argmax())
                raise ValueError(
                    f"Column {self._sheet.names[at]!r} has {values[row]:.3f} in data row "
                    f"{row + 1}, beside whole numbers. Pass --decimal '.' if the point is a "
                    "decimal mark, or --thousands '.' if it groups digits."
                )

    def numbers(self, columns: list[int]) -> list[Doubles]:
        """NaN is a missing value."""
        arrays = self._sheet.columns(list(map(self._number, columns))) if columns else []
        for at, values in zip(columns, arrays, strict=True):
            values[self._sheet.summary_rows] = np.nan
            if (is_unread := np.isinf(values)).any():
                raise self._unreadable(at, int(is_unread.argmax()))
            self._require_unambiguous(at, values)
        return arrays

    def texts(self, columns: list[int], *, verbatim: bool = False) -> list[Array]:
        """None is a missing value. If `verbatim`, only an empty cell is."""
        cells = [
            f"nullif({self._text(at)}, '')"
            if verbatim
            else f"if({self._is_filled(at)}, {self._text(at)}, NULL)"
            for at in columns
        ]
        arrays = self._sheet.columns(cells) if columns else []
        arrays = [np.where(np.ma.getmaskarray(each), np.array(None), each) for each in arrays]
        for each in arrays:
            each[self._sheet.summary_rows] = None
        return arrays

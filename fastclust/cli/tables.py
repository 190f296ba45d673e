"""Reading the numeric columns of a delimited text file, through DuckDB."""

import glob
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fastclust.cli.files import Dataset
from fastclust.runtime.arrays import Array

_MISSING = ["", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?"]
_NUMBER_LIKE = r"^\W{0,3}\d[\d\s.,''’\x{a0}\x{202f}]*([eE][-+]?\d+)?\W{0,3}$"  # noqa: RUF001
_DATE_LIKE = r"^\d{1,4}\.\d{1,2}\.(\d{2}|\d{4})$"
_LONGEST_TITLE = 10  # lines
_FEWEST_ROW_NUMBERS = 10


@dataclass(frozen=True)
class Dialect:
    """What the user says of the file. DuckDB detects what is None."""

    delimiter: str | None
    decimal: str
    skip_rows: int | None
    header: bool | None


def _load_cells(database: Any, path: Path, dialect: Dialect) -> tuple[list[str], int]:
    """Fill the table `cells` with the file's text. Return the names, and the lines above them."""
    given = {"delim": dialect.delimiter, "skip": dialect.skip_rows}
    options = {name: value for name, value in given.items() if value is not None}
    options |= {"all_varchar": True, "comment": "", "header": dialect.header is not False}
    arguments = ", ".join(["$file", *(f"{name} = ${name}" for name in options)])
    values = options | {"file": glob.escape(str(path.resolve()))}
    database.execute(f"CREATE TABLE cells AS FROM read_csv({arguments})", values)
    (skipped,) = database.execute(f"SELECT SkipRows FROM sniff_csv({arguments})", values).fetchone()
    return list(database.table("cells").columns), skipped


def _numbers(database: Any, position: int, name: str, decimal: str) -> Array | None:
    """One column as floats, with NaN where it is missing; or None if it is text."""
    cell = f"trim(#{position})"  # By position, so that no name enters the query.
    as_point = f"translate({cell}, ',.', '.,')" if decimal == "," else cell
    column = database.execute(
        f"""SELECT coalesce(try_cast({as_point} AS DOUBLE), 'nan') AS number,
            coalesce(lower({cell}) IN {_MISSING}, true) AS missing FROM cells"""
    ).fetchnumpy()
    numbers: Array = column["number"]
    unread = ~np.isfinite(numbers) & ~column["missing"]
    if not unread.any():
        return None if column["missing"].all() else numbers
    (number_like,) = database.execute(
        f"""SELECT count(*) FILTER (isfinite(try_cast({as_point} AS DOUBLE))
            OR regexp_matches({cell}, '{_NUMBER_LIKE}')
            AND NOT regexp_matches({cell}, '{_DATE_LIKE}')) FROM cells"""
    ).fetchone()
    if 2 * number_like < np.count_nonzero(~column["missing"]):
        return None
    row = int(unread.argmax())
    (text,) = database.execute(f"SELECT #{position} FROM cells LIMIT 1 OFFSET {row}").fetchone()
    hint = (
        "If it is a heading, pass --skip-rows."
        if row < _LONGEST_TITLE and text[0].isalpha()
        else ""
    )
    if "," in text and decimal == ".":
        hint = "If the comma is a decimal mark, pass --decimal ','."
    raise ValueError(
        f"Column {name!r} is mostly numbers, but data row {row + 1} has {text!r}. "
        f"Write it as a plain number, or leave it empty. {hint}"
    )


def _read_columns(path: Path, dialect: Dialect) -> tuple[dict[str, Array | None], int]:
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_progress_bar = false")
        try:
            names, skipped = _load_cells(database, path, dialect)
        except duckdb.Error as error:
            cause = " ".join(
                line for line in str(error).splitlines()[:3] if not line.startswith("Original Line")
            )
            raise ValueError(
                f"Cannot read {path} as a table: {cause} "
                "Save it as UTF-8, or pass --delimiter or --skip-rows."
            ) from None
        if (
            len(names) == 1
            and re.search(r"[,;\t|]|\S \S", names[0])
            and _holds_several_numbers(database)
        ):
            raise ValueError(
                f"{path} was read as one column, {names[0]!r}. Give every line the same "
                "number of cells, or pass --delimiter."
            )
        return {
            name: _numbers(database, at, name, dialect.decimal) for at, name in enumerate(names, 1)
        }, skipped


def _holds_several_numbers(database: Any) -> bool:
    query = r"SELECT bool_or(regexp_matches(#1, '\d[;\s|]+-?\d|,.*,')) FROM cells"
    return bool(database.execute(query).fetchone()[0])


def _counts_rows(column: Array) -> bool:
    return len(column) >= _FEWEST_ROW_NUMBERS and bool((np.diff(column) == 1).all())


def _look_like_data(names: list[str]) -> bool:
    """Whether these column names are numbers, other than a run such as years."""
    if len(names) > 2 and all(name.isdecimal() for name in names):
        steps = [int(b) - int(a) for a, b in pairwise(names)]
        return min(steps) <= 0 or steps.count(steps[0]) < 0.8 * len(steps)
    # DuckDB numbers a repeated name, and makes one up for an empty cell.
    given = [
        name
        for name in names
        if name.lower() not in _MISSING and not re.fullmatch(r"column\d+", name)
    ]
    return bool(given) and all(
        re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?(_\d+)?", name) for name in given
    )


def read_table(path: Path, dialect: Dialect, *, standardise: bool) -> Dataset:
    """The complete rows of the numeric columns, without row numbers."""
    columns, skipped = _read_columns(path, dialect)
    numeric = {name: column for name, column in columns.items() if column is not None}
    if not numeric:
        raise ValueError(
            f"{path} has no column of numbers; it was read as {', '.join(map(repr, columns))}. "
            "If that is wrong, pass --delimiter or --skip-rows."
        )
    has_no_header = dialect.header is None and _look_like_data(list(numeric))
    if skipped and dialect.skip_rows is None and (has_no_header or skipped > _LONGEST_TITLE):
        raise ValueError(
            f"Line {skipped + 1} of {path} does not have as many cells as the lines above it. "
            f"Correct the file or, if those lines are not data, pass --skip-rows {skipped}."
        )
    if has_no_header:
        data = read_table(path, replace(dialect, header=False), standardise=standardise)
        return Dataset(data.X, ("the first line is data (--header makes it names)", *data.notes))
    filled = ~np.all([np.isnan(column) for column in numeric.values()], axis=0)
    counters = [name for name, column in numeric.items() if _counts_rows(column[filled])]
    used = [name for name in numeric if name not in counters] or list(numeric)
    X = np.column_stack([numeric[name] for name in used])
    complete = ~np.isnan(X).any(axis=1)
    if not complete.any():
        raise ValueError(f"Every row of {path} has a missing value. Fill them, or remove a column.")
    X = X[complete]
    notes = ["columns: " + ", ".join(used)]
    if all(name.isdecimal() for name in used):
        notes.append("the first line is names (--no-header makes it data)")
    if skipped:
        notes.append(f"lines skipped above the table: {skipped}")
    if text := [name for name in columns if name not in numeric]:
        notes.append("left out, as text or empty: " + ", ".join(text))
    if len(used) < len(numeric):
        notes.append("left out, as row numbers: " + ", ".join(counters))
    if not complete.all():
        notes.append(f"rows left out for missing values: {np.count_nonzero(~complete):,}")
    if standardise:
        X -= X[0].copy()  # A constant column then stays exactly zero.
        varies = X.any(axis=0)
        X /= np.where(varies, np.abs(X).max(axis=0), 1)  # so that no square overflows
        X /= np.where(varies, X.std(axis=0), 1)
        notes.append("each column scaled to variance 1 (--scale none keeps the units)")
    return Dataset(X, tuple(notes))

"""Filling a sheet from a delimited or Parquet file."""

import glob
import re
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fastclust.cli.files.diagnosis import ADVICE, flaw_of
from fastclust.cli.files.headings import (
    LONGEST_TITLE,
    Line,
    count_titles,
    has_names,
    has_two_name_lines,
    is_summary,
)
from fastclust.cli.files.kinds import PARQUET, compression_of, suffix_of
from fastclust.cli.files.sheet import Dialect, Sheet, quoted
from fastclust.cli.files.text import opened

_GLANCE, _LAST_LINES = 200, 4  # lines


def _as_pattern(path: Path) -> str:
    return quoted(glob.escape(str(path.resolve())))


def _seems_divided(cells: list[str]) -> bool:
    """Of a single column. A comma among its numbers alone may be a decimal mark."""
    marks = r"\d[;\s|]+-?\d|;|," + ("" if re.search(r"[^\W\d],", cells[0]) else ".*,")
    return sum(bool(re.search(marks, cell)) for cell in cells) > 1


def _unreadable(path: Path, dialect: Dialect, symptom: str) -> ValueError:
    flaw = flaw_of(path, dialect.encoding, dialect.delimiter)
    return ValueError(flaw or f"Cannot read {path} as a table: {symptom[:200]} {ADVICE}")


def _load_text(sheet: Sheet, path: Path, dialect: Dialect, folder: Path) -> int:
    """Fill the table `lines`. Return how many lines above it were skipped."""
    source = path.resolve()
    # DuckDB's own decompression can miss a file's being cut short, and skips checksums.
    if dialect.encoding or compression_of(path):
        source, sheet.has_mark = folder / "table.csv", dialect.encoding is not None
        with (
            opened(path, dialect.encoding, "") as file,
            source.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(file, copy)
    else:
        with path.open("rb") as raw:
            sheet.has_mark = raw.read(3) == "\ufeff".encode()
    arguments = (
        f"{_as_pattern(source)}, all_varchar = true, header = false, comment = '', "
        "hive_partitioning = false, compression = 'none', quote = '\"'"
    )
    arguments += f", delim = {quoted(dialect.delimiter)}" if dialect.delimiter else ""
    arguments += f", skip = {dialect.skip_rows:d}" if dialect.skip_rows is not None else ""
    sheet.database.execute(f"CREATE OR REPLACE TABLE lines AS FROM read_csv({arguments})")
    query = f"SELECT SkipRows, Delimiter FROM sniff_csv({arguments})"
    skipped, sheet.delimiter = sheet.database.execute(query).fetchall()[0]
    return int(skipped)


def _lines(sheet: Sheet, condition: str) -> list[Line]:
    rows = sheet.database.execute(f"FROM lines WHERE {condition}").fetchall()
    return [[(cell or "").strip() for cell in row] for row in rows]


def _load_lines(sheet: Sheet, path: Path, dialect: Dialect, folder: Path) -> tuple[list[Line], int]:
    """The first lines, and how many were skipped. DuckDB prefers commas, even decimal ones."""
    skipped, lines = _load_text(sheet, path, dialect, folder), _lines(sheet, f"rowid < {_GLANCE}")
    if not any(map(any, lines)):
        raise ValueError(f"{path} has no rows.")
    if any("\0" in cell for cell in lines[0]):
        raise ValueError(
            f"{path} is not text in this encoding. Try --encoding utf-16 or utf-16-le."
        )
    if dialect.delimiter:
        return lines, skipped
    if sheet.delimiter == "," and len(lines[0]) > 1:
        for mark in ";\t":
            if len(counts := {"".join(line).count(mark) for line in lines}) == 1 and counts != {0}:
                return _load_lines(sheet, path, replace(dialect, delimiter=mark), folder)
        if dialect.decimal == "," and not any("," in cell for line in lines for cell in line):
            raise ValueError(
                f"Commas may part the cells of {path}, or be decimal marks. Pass --delimiter "
                "',' or ';'."
            )
    if len(lines[0]) == 1 and _seems_divided([line[0] for line in lines]):
        raise _unreadable(path, dialect, f"it has one column, {lines[0][0][:60]!r}.")
    return lines, skipped


def _skipped_rows(path: Path, dialect: Dialect, delimiter: str, count: int) -> bool:
    """Whether the lines that DuckDB skipped are too many for titles, or several have cells."""
    if count > LONGEST_TITLE:
        return True
    with opened(path, dialect.encoding) as file:
        return sum(delimiter in line.strip(delimiter + " \n") for line in islice(file, count)) > 1


def _hold_text(sheet: Sheet, path: Path, dialect: Dialect, folder: Path) -> None:
    lines, skipped = _load_lines(sheet, path, dialect, folder)
    titles = count_titles(lines) if dialect.skip_rows is None else 0
    is_named, is_sure = (
        has_names(lines[titles:]) if dialect.header is None else (dialect.header, True)
    )
    above = skipped + titles
    if (
        dialect.skip_rows is None
        and (skipped or any(map(any, lines[:titles])))
        and (not is_named or _skipped_rows(path, dialect, sheet.delimiter, skipped))
    ):
        raise ValueError(
            f"Line {above + 1} of {path} does not have as many cells as the lines above it. "
            f"Correct the file or, if those lines are not data, pass --skip-rows {above}. "
            "For one column with decimal commas, pass --delimiter ';'."
        )
    if is_named and dialect.header is None and has_two_name_lines(lines[titles:]):
        raise ValueError(
            f"Line {above + 2} of {path} looks like a second line of names. If it is, pass "
            f"--skip-rows {above + 1}. If it is data, pass --header."
        )
    sheet.notes += [f"lines skipped above the table: {above}"] * bool(above)
    if not is_sure:
        taken, option = (
            ("names", "--no-header makes it data")
            if is_named
            else ("data", "--header makes it names")
        )
        sheet.notes.append(f"the first line is {taken} ({option})")
    top = titles + is_named
    first = sheet.database.execute(f"FROM lines WHERE rowid = {titles}").fetchall()[0]
    header = [cell or "" for cell in first] if is_named else None
    sheet.hold(f"lines WHERE rowid >= {top}", header, len(first), f"rowid - {top}")
    start = max(sheet.n - _LAST_LINES, 0)
    last = _lines(sheet, f"rowid >= {top + start}") if len(first) > 1 and start else []
    sheet.summary_rows = [
        start + at for at, line in enumerate(last) if is_summary(line, lines[top : top + start])
    ]
    if sheet.summary_rows:
        sheet.notes.append(
            "left out, as totals: data row " + ", ".join(str(row + 1) for row in sheet.summary_rows)
        )


def hold_file(sheet: Sheet, path: Path, dialect: Dialect, folder: Path) -> None:
    import duckdb

    is_parquet = suffix_of(path) in PARQUET
    try:
        if is_parquet:
            source = f"read_parquet({_as_pattern(path)}, hive_partitioning = false)"
            header = sheet.database.sql(f"FROM {source}").columns
            sheet.hold(source, header, len(header), "file_row_number")
        else:
            _hold_text(sheet, path, dialect, folder)
    except duckdb.Error as error:
        if is_parquet:
            raise ValueError(f"{path} is damaged, or is not Parquet.") from None
        raise _unreadable(path, dialect, str(error).partition("\n")[0]) from None
    if not sheet.n:
        raise ValueError(f"{path} has names, but no rows.")

"""A table of the user's cells, held by DuckDB as `cells`, with columns c0, c1, ... and `row`.

Queries name columns by those positions only, so that no name of the user's enters one.
"""

import glob
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from fastclust.cli.files.diagnosis import ADVICE, flaw_of
from fastclust.cli.files.kinds import PARQUET, compression_of, suffix_of
from fastclust.cli.files.text import opened
from fastclust.runtime.arrays import Array
from fastclust.runtime.pool import spread
from fastclust.runtime.threads import thread_count

MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?")
LONGEST_TITLE = 10  # lines
_WORTH_THREADS = 100_000  # rows
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    """What the user says of the file. DuckDB detects a delimiter or skipped rows that are None."""

    delimiter: str | None
    decimal: str | None
    thousands: str | None
    skip_rows: int | None
    header: bool | None
    encoding: str | None
    na: list[str]


def quoted(text: str, mark: str = "'") -> str:
    """As a literal in SQL or, with a double quote, as a name."""
    return mark + text.replace(mark, 2 * mark) + mark


def _as_pattern(path: Path) -> str:
    return quoted(glob.escape(str(path.resolve())))


def _unique(names: list[str]) -> list[str]:
    taken: dict[str, str] = {}
    for at, name in enumerate(names):
        base = unique = name.strip() or f"column{at}"
        count = 0
        while unique.lower() in taken:
            unique = f"{base}_{(count := count + 1)}"
        taken[unique.lower()] = unique
    return list(taken.values())


class Sheet:
    """
    Attributes
    ----------
    header : the names as the file has them, or None if it has none
    names : the same, made distinct
    types : DuckDB's
    delimiter, has_mark : to write it as it came; the mark tells spreadsheets that it is UTF-8
    """

    def __init__(self, database: Any) -> None:
        self.database, self.notes = database, list[str]()
        self.delimiter, self.has_mark = ",", False

    def hold(self, source: str, header: list[str] | None, width: int, row: str = "rowid") -> None:
        columns = ", ".join(f"#{at + 1} AS c{at}" for at in range(width))
        self.database.execute(f"CREATE VIEW cells AS SELECT {columns}, {row} AS row FROM {source}")
        self.header, self.names = header, _unique(header or [""] * width)
        self.types = [str(kind) for kind in self.database.sql("FROM cells").types[:width]]
        self.n: int = self.value("count(*)")

    def value(self, expression: str, condition: str = "true") -> Any:
        query = f"SELECT {expression} FROM cells WHERE {condition} LIMIT 1"
        return self.database.execute(query).fetchall()[0][0]

    def columns(self, expressions: list[str]) -> list[Array]:
        """A query is copied into NumPy by one thread, so each thread makes its own."""

        def fetch(start: int, stop: int, _: int) -> list[Array]:
            selected = ", ".join(f"{expressions[at]} AS e{at}" for at in range(start, stop))
            with self.database.cursor() as cursor:
                cursor.execute("SET enable_progress_bar = false")
                return list(cursor.execute(f"SELECT {selected} FROM cells").fetchnumpy().values())

        count = len(expressions)
        cost = 20 * self.n * count * (self.n > _WORTH_THREADS)
        return [column for part in spread(fetch, count, cost) for column in part]

    def hold_arrays(self, arrays: Mapping[str, Array], *, has_header: bool = True) -> None:
        self.database.register(
            "given", {f"c{at}": array for at, array in enumerate(arrays.values())}
        )
        self.database.execute("CREATE TABLE copied AS FROM given")
        self.hold("copied", list(arrays) if has_header else None, len(arrays))


def _is_data(line: list[str]) -> bool:
    """Whether a first line is numbers, other than a run such as years."""
    numbers = [cell for cell in line if _NUMBER.fullmatch(cell)]
    if len(numbers) > 2 and all(cell.isdecimal() for cell in numbers):
        steps = [int(b) - int(a) for a, b in pairwise(numbers)]
        return min(steps) <= 0 or steps.count(steps[0]) < 0.8 * len(steps)
    return bool(numbers)


def _over_numbers(lines: list[list[str]]) -> list[str]:
    """The first line's cells in the columns that go on with numbers."""
    return [
        column[0]
        for column in zip(*lines, strict=True)
        if column[0].lower() not in MISSING and any(map(_NUMBER.fullmatch, column[1:]))
    ]


def _has_names(lines: list[list[str]]) -> bool:
    cells = _over_numbers(lines)
    return not (all(map(_NUMBER.fullmatch, cells)) and _is_data(cells))


def _titles(lines: list[list[str]]) -> int:
    """Leading lines that are empty or a title, which spreadsheets pad to the table's width."""
    for at, line in enumerate(lines[: LONGEST_TITLE + 1]):
        if sum(map(bool, line)) > 1 or any(map(_NUMBER.fullmatch, line)) or any(line[1:]):
            is_header = _has_names(lines[at:])
            return at if is_header or not any(map(any, lines[:at])) else 0
    return 0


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
    if dialect.encoding or compression_of(path) in (".bz2", ".xz"):
        source, sheet.has_mark = folder / "table.csv", dialect.encoding is not None
        with (
            opened(path, dialect.encoding, "") as file,
            source.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(file, copy)
    else:
        with path.open("rb") as raw:
            sheet.has_mark = raw.read(3) == "\ufeff".encode()
    packing = {".gz": "gzip", ".zst": "zstd"}.get(compression_of(source), "none")
    arguments = (
        f"{_as_pattern(source)}, all_varchar = true, header = false, comment = '', "
        f"hive_partitioning = false, compression = '{packing}', quote = '\"'"
    )
    arguments += f", delim = {quoted(dialect.delimiter)}" if dialect.delimiter else ""
    arguments += f", skip = {dialect.skip_rows:d}" if dialect.skip_rows is not None else ""
    sheet.database.execute(f"CREATE TABLE lines AS FROM read_csv({arguments})")
    query = f"SELECT SkipRows, Delimiter FROM sniff_csv({arguments})"
    skipped, sheet.delimiter = sheet.database.execute(query).fetchall()[0]
    return int(skipped)


def _hold_text(sheet: Sheet, path: Path, dialect: Dialect, folder: Path) -> None:
    skipped = _load_text(sheet, path, dialect, folder)
    first = sheet.database.execute(f"FROM lines LIMIT {20 * LONGEST_TITLE}").fetchall()
    lines = [[(cell or "").strip() for cell in line] for line in first]
    if not any(map(any, lines)):
        raise ValueError(f"{path} has no rows.")
    if len(lines[0]) == 1 and not dialect.delimiter and _seems_divided([line[0] for line in lines]):
        raise _unreadable(path, dialect, f"it has one column, {lines[0][0][:60]!r}.")
    titles = _titles(lines) if dialect.skip_rows is None else 0
    has_names = _has_names(lines[titles:]) if dialect.header is None else dialect.header
    if skipped and dialect.skip_rows is None and (not has_names or skipped > LONGEST_TITLE):
        raise ValueError(
            f"Line {skipped + 1} of {path} does not have as many cells as the lines above it. "
            f"Correct the file or, if those lines are not data, pass --skip-rows {skipped}."
        )
    if skipped + titles:
        sheet.notes.append(f"lines skipped above the table: {skipped + titles}")
    if dialect.header is None and not has_names:
        sheet.notes.append("the first line is data (--header makes it names)")
    elif dialect.header is None and all(map(str.isdecimal, _over_numbers(lines[titles:]) or [""])):
        sheet.notes.append("the first line is names (--no-header makes it data)")
    top, header = titles + has_names, [cell or "" for cell in first[titles]]
    sheet.hold(
        f"lines WHERE rowid >= {top}", header if has_names else None, len(header), f"rowid - {top}"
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


@contextmanager
def new_sheet() -> Iterator[tuple[Sheet, Path]]:
    """An empty sheet, and a scratch folder that lasts as long. Nothing is ever downloaded."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder:
        config: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": folder}
        with duckdb.connect(config=config | {"threads": thread_count()}) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                yield Sheet(database), Path(folder)
            except duckdb.Error as error:
                raise OSError(str(error).partition("\n")[0]) from None

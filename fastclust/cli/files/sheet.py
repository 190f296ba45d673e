"""A table of the user's cells, held by DuckDB as `cells`, with columns c0, c1, ... and `row`.

Queries name columns by those positions only, so that no name of the user's enters one.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastclust.runtime.arrays import Array
from fastclust.runtime.pool import spread
from fastclust.runtime.threads import thread_count

_WORTH_THREADS = 100_000  # rows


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
    summary_rows : those at the end that are labelled as totals or means
    types : DuckDB's
    delimiter, has_mark : to write it as it came; the mark tells spreadsheets that it is UTF-8
    """

    def __init__(self, database: Any) -> None:
        self.database, self.notes = database, list[str]()
        self.delimiter, self.has_mark, self.summary_rows = ",", False, list[int]()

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


@contextmanager
def new_sheet() -> Iterator[tuple[Sheet, Path]]:
    """An empty sheet, and a scratch folder that lasts as long. Nothing is ever downloaded."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder:
        config: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": folder}
        # It would trim and fold every cell, where only those that fail as numbers need that.
        config["disabled_optimizers"] = "common_subexpressions"
        with duckdb.connect(config=config | {"threads": thread_count()}) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                yield Sheet(database), Path(folder)
            except duckdb.Error as error:
                raise OSError(str(error).partition("\n")[0]) from None

"""Writing a sheet with a column of clusters."""

import csv
import io
from pathlib import Path

import numpy as np

from fastclust.cli.files.kinds import PARQUET, compression_of, suffix_of
from fastclust.cli.files.sheet import Sheet, quoted
from fastclust.runtime.arrays import Array

_FORMULA = quoted(r"^(\s*[=+@-]\s*\S|[\t\r])")
_SIGNED_NUMBER = quoted(r"^\s*[-+][\d.,' ]+([eE][-+]?\d+)?%?\s*$")
_NO_LABEL = -2


def _is_formula(cell: str) -> str:
    """The first tests spare most cells the slower patterns."""
    return f"""(CASE WHEN ascii({cell}) BETWEEN ascii('.') AND ascii('9') THEN false
        WHEN ascii({cell}) = ascii('-') AND isfinite(try_cast({cell} AS DOUBLE)) THEN false
        ELSE regexp_matches({cell}, {_FORMULA})
        AND NOT regexp_matches({cell}, {_SIGNED_NUMBER}) END)"""


def _guarded(cell: str) -> str:
    return f"if({_is_formula(cell)}, '''' || {cell}, {cell})"


def _label_name(sheet: Sheet) -> str:
    taken = {name.lower() for name in sheet.names}
    return next(
        name
        for name in ("cluster", *(f"cluster_{i + 2}" for i in range(len(taken))))
        if name not in taken
    )


def _as_text(sheet: Sheet, path: Path, name: str, verbatim: bool) -> tuple[list[str], str, int]:
    """The columns, the options for COPY, and the number of cells that get an apostrophe."""
    columns, header, count = [f"c{at}" for at in range(len(sheet.names))], sheet.header or [], 0
    if not verbatim:
        texts = [
            at
            for at, kind in enumerate(sheet.types)
            if kind.startswith(("VARCHAR", "ENUM", "BLOB", "JSON"))
        ]
        counts = ", ".join(f"count(*) FILTER {_is_formula(f'c{at}::VARCHAR')}" for at in texts)
        for at, found in zip(texts, sheet.value(f"[{counts}]"), strict=True):
            columns[at], count = (
                _guarded(f"c{at}::VARCHAR") if found else columns[at],
                count + found,
            )
        listed = ", ".join(map(quoted, header))
        safe = sheet.value(f"[{_guarded('cell')} FOR cell IN [{listed}]::VARCHAR[]]")
        header, count = safe, count + sum(map(str.__ne__, safe, header, strict=True))
    is_tabbed = suffix_of(path) in (".tsv", ".tab")
    delimiter = "\t" if is_tabbed else sheet.delimiter if sheet.delimiter in ";|" else ","
    first = io.StringIO()
    if header:
        csv.writer(first, delimiter=delimiter).writerow([*header, name])
    # As a prefix, the header keeps names that DuckDB would make distinct.
    prefix = "\ufeff" * sheet.has_mark + first.getvalue()[:-2] + "\n" * bool(header)
    packing = {".gz": "gzip", ".zst": "zstd"}.get(compression_of(path), "none")
    options = f"FORMAT csv, HEADER false, DELIMITER {quoted(delimiter)}, COMPRESSION {packing}"
    return columns, options + f", PREFIX {quoted(prefix)}, SUFFIX '\n'" * bool(prefix), count


def write_labelled(sheet: Sheet, path: Path, labels: Array, *, verbatim: bool) -> list[str]:
    """A masked label is left empty. Return notes for the summary."""
    name, guarded = _label_name(sheet), 0
    if suffix_of(path) in PARQUET:
        columns = [f"c{at} AS {quoted(each, chr(34))}" for at, each in enumerate(sheet.names)]
        # Larger dictionaries take longer than they save.
        options = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 2048"
    else:
        columns, options, guarded = _as_text(sheet, path, name, verbatim)
    sheet.database.register("labels", {"label": np.ma.filled(labels, _NO_LABEL)})
    sheet.database.execute(
        f"""COPY (SELECT {", ".join(columns)}, nullif(label, {_NO_LABEL}) AS {name}
        FROM cells POSITIONAL JOIN labels) TO {quoted(str(path))} ({options}, USE_TMP_FILE false)"""
    )
    notes = [f"the labels are in {name}, since cluster is taken"] * (name != "cluster")
    if guarded:
        notes.append(
            f"cells given an apostrophe, so that a spreadsheet does not run them: {guarded:,} "
            "(--verbatim leaves them)"
        )
    return notes

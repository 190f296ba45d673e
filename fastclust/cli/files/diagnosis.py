"""Why a text file could not be read as a table. Nothing here decides how one is read."""

import csv
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fastclust.cli.files.text import opened

ADVICE = "Give every line the same number of cells, or pass --delimiter or --skip-rows."
_GLANCE = 2**16  # characters


def flaw_of(path: Path, encoding: str | None, delimiter: str | None) -> str | None:
    """It raises if the file is not text in that encoding."""
    widths, first_lines = Counter[int](), dict[int, int]()
    with opened(path, encoding) as file:
        mark = delimiter or max(",;\t|", key=file.read(_GLANCE).count)
        file.seek(0)
        with suppress(csv.Error, TypeError):  # A quote is never closed, or the mark is long.
            for line in (reader := csv.reader(file, delimiter=mark)):
                widths[len(line)] += 1
                first_lines.setdefault(len(line), reader.line_num)
        if isinstance(file.newlines, tuple):
            return f"{path} mixes kinds of line end. Save it again with one kind."
    del widths[0]
    if len(widths) < 2:
        return None
    usual = widths.most_common(1)[0][0]
    odd = max(widths.keys() - {usual}, key=first_lines.__getitem__)
    return f"Line {first_lines[odd]} of {path} has {odd} cell(s), and most have {usual}. {ADVICE}"

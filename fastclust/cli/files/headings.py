"""What the first and last lines of a table are: titles, names, data or totals."""

import re
from itertools import pairwise

type Line = list[str]  # stripped cells
MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?")
LONGEST_TITLE = 10  # lines
_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d[\d,]*([eE][-+]?\d+)?|[-+]?\d{1,3}(\.\d{3})+(,\d+)?")
_YEAR = re.compile(r"1[789]\d\d|20\d\d")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|mean|average", re.IGNORECASE)


def _columns_of_numbers(lines: list[Line]) -> list[tuple[str, ...]]:
    """Those that go on with numbers, and whose first cell could be a name."""
    return [
        column
        for column in zip(*lines, strict=True)
        if column[0].lower() not in MISSING
        and not _SPREADSHEET_ERROR.fullmatch(column[0])
        and any(map(_NUMBER.fullmatch, column[1:]))
    ]


def _is_a_run(columns: list[tuple[str, ...]]) -> bool:
    """Whether their first cells count up evenly, or are years above something else."""
    firsts = [column[0] for column in columns]
    if not all(map(str.isdecimal, firsts)) or len(set(firsts)) < max(len(firsts), 2):
        return False
    if all(map(_YEAR.fullmatch, firsts)):
        return not any(_YEAR.fullmatch(cell) for column in columns for cell in column[1:3])
    steps = [int(b) - int(a) for a, b in pairwise(firsts)]
    return len(steps) > 1 and min(steps) > 0 and steps.count(steps[0]) >= 0.8 * len(steps)


def has_names(lines: list[Line]) -> tuple[bool, bool]:
    """Whether the first line is names, and whether that is beyond doubt."""
    columns = _columns_of_numbers(lines)
    if not all(_NUMBER.fullmatch(column[0]) for column in columns):
        return True, True
    is_of_pandas = lines[0] == ["", *map(str, range(len(lines[0]) - 1))]
    is_missing = all(cell.lower() in MISSING for cell in lines[0])
    return is_of_pandas or (_is_a_run(columns) if columns else not is_missing), False


def has_two_name_lines(lines: list[Line]) -> bool:
    """Whether a line with gaps stands above names, such as years, that could pass for data."""
    return len(lines) > 2 and not all(lines[0][1:]) and _is_a_run(_columns_of_numbers(lines[1:]))


def count_titles(lines: list[Line]) -> int:
    """Leading lines that are empty or a title, which spreadsheets pad to the table's width."""
    for at, line in enumerate(lines[: LONGEST_TITLE + 1]):
        if any(line[1:]) or _NUMBER.fullmatch(line[0]) or (line[0] and len(line) == 1):
            return at
        if line[0] and line[0].lower() in MISSING:
            return at
    return 0


def is_summary(line: Line, earlier: list[Line]) -> bool:
    """Whether its first filled cell is a word such as Total, which no `earlier` line has."""
    word = next(filter(None, line), "")
    return bool(_SUMMARY.fullmatch(word)) and not any(word in each for each in earlier)

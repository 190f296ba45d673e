"""What a command tells of its work."""

import textwrap
from typing import Any, TextIO

import numpy as np

from fastclust.cli.dataset import Dataset
from fastclust.cli.methods import Run
from fastclust.runtime.arrays import Array
from fastclust.runtime.cpu import LANES
from fastclust.runtime.threads import thread_count
from fastclust.tables import Table, printable

type Lines = list[tuple[str, str]]  # each with its heading, which may be empty
_HEADING_WIDTH, _MOST_COLUMNS, _MOST_SIZES = 12, 40, 1000


def say(lines: Lines, file: TextIO) -> None:
    for heading, text in lines:
        first, later = f"{heading} ".ljust(_HEADING_WIDTH), " " * _HEADING_WIDTH
        text = textwrap.fill(
            printable(text),
            100,
            initial_indent=first,
            subsequent_indent=later,
            break_on_hyphens=False,
            break_long_words=False,
        )
        print(text, file=file)


def sizes_of(labels: Array, k: int) -> Array:
    return np.bincount(labels + 1, minlength=k + 1)[1:]


def describe_rows(data: Dataset, sizes: Array) -> Lines:
    n, dtype = len(data.original), getattr(data.original, "dtype", None)
    shape = f"{n:,} rows x {len(data.names):,} columns" + (f", {dtype}" if dtype else "")
    listed = " ".join(map(str, sizes[:_MOST_SIZES])) + " ..." * (len(sizes) > _MOST_SIZES)
    return [
        ("data", shape),
        *(("", note) for note in data.notes),
        ("sizes", listed or "no clusters"),
    ]


def describe_run(run: Run, sizes: Array) -> Lines:
    *rows, listed = describe_rows(run.data, sizes)
    chosen = [
        ("" if at else "k", note) for at, note in enumerate(run.choice.notes if run.choice else ())
    ]
    figures = dict(run.found.figures)
    parts = [figures.pop("engine", ""), f"{LANES} lanes, {thread_count()} thread(s)"]
    engine = ", ".join(filter(None, parts))
    return [
        *rows,
        *chosen,
        listed,
        *figures.items(),
        ("engine", engine),
        ("time", f"{run.seconds:.2f} s"),
    ]


def _means_by_label(original: Any, labels: Array, k: int, weights: Any = None) -> dict[Any, Any]:
    """By column: each cluster's mean or, for text, its commonest value."""
    from fastclust.analysis.profiles import profile

    found, columns = profile(original, labels, sample_weight=weights, n_typical=1), {}
    for at, name in enumerate(found.columns):
        columns[name] = np.full(k, np.nan)
        columns[name][found.clusters] = found.centers[:, at]
    return columns | {name: [mode.value for mode in modes] for name, modes in found.modes.items()}


def mean_colors(pixels: Array, labels: Array, k: int) -> Array:
    if labels.max() < 0:
        return pixels[:0]
    return np.column_stack(list(_means_by_label(pixels, labels, k).values()))


def centers_of(run: Run) -> list[Any]:
    """By column, in the original units: the medoids, the model's means, or those of the rows."""
    data, found = run.data, run.found
    is_frame = hasattr(data.original, "columns")
    if (medoids := getattr(found.result, "medoids", None)) is not None:
        return (
            [column[medoids] for _, column in data.original.items()]
            if is_frame
            else list(data.original[medoids].T)
        )
    if found.centers is not None and data.pca is None and run.settings.get("metric") != "cosine":
        return list((data.recipe.undo(found.centers) if data.recipe else found.centers).T)
    means = _means_by_label(data.original, found.labels, found.k, data.weights) if found.k else {}
    return [means.get(name if is_frame else at, []) for at, name in enumerate(data.names)]


def center_table(run: Run, sizes: Array, centers: list[Any]) -> Table:
    table = Table(cluster=np.arange(run.found.k), size=sizes)
    if (medoids := getattr(run.found.result, "medoids", None)) is not None:
        is_kept = run.data.is_kept
        table["data row"] = 1 + (medoids if is_kept is None else np.flatnonzero(is_kept)[medoids])
    if len(centers) <= _MOST_COLUMNS and run.settings.get("metric") != "precomputed":
        for name, values in zip(run.data.names, centers, strict=True):
            table.add(name, values)
    return table

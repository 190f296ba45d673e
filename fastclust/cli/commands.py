"""What each command does."""

import hashlib
import importlib.resources
import json
import sys
from argparse import Namespace
from dataclasses import fields
from importlib import import_module
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

import fastclust
from fastclust.cli.dataset import prepare
from fastclust.cli.files.sheet import Dialect
from fastclust.cli.files.source import Source, open_source
from fastclust.cli.methods import Run, run_method
from fastclust.cli.summary import (
    Lines,
    center_table,
    centers_of,
    describe_rows,
    describe_run,
    mean_colors,
    say,
    sizes_of,
)
from fastclust.storage.atomic import replacing, require_writable

DEMO_COLORS = 16


def _dialect(options: Namespace) -> Dialect:
    given = {field.name: getattr(options, field.name) for field in fields(Dialect)}
    if options.thousands == ".":
        given["decimal"] = options.decimal or ","
    if options.thousands and options.thousands == given["decimal"]:
        raise ValueError("--thousands and --decimal must be different marks.")
    return Dialect(**given)


def _is_same_file(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve() or (
        path.exists() and other.exists() and path.samefile(other)
    )


def _require_safe(inputs: list[Path], outputs: list[Path]) -> None:
    for path in outputs:
        require_writable(path)
        if any(_is_same_file(path, source) for source in inputs):
            raise ValueError(
                f"{path} is an input, which is never overwritten. Give the output another name."
            )
    for path, other in combinations(outputs, 2):
        if _is_same_file(path, other):
            raise ValueError(f"Two outputs are both named {path}. Give each its own name.")


def _written(heading: str, path: Path, notes: list[str]) -> Lines:
    return [(heading, str(path)), *(("", note) for note in notes)]


def _record(run: Run, path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        version = {"file": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
    data = run.data
    record = fastclust.record(run.model, data.original, version, sample_weight=data.weights)
    return record | {"preparation": data.notes}


def _write_rows(source: Source, run: Run, centers: list[Any], options: Namespace) -> Lines:
    labels, palette = run.found.labels, None
    if (picture := source.picture) and run.data.names == picture.names:
        palette = np.column_stack(centers)
    elif picture:
        palette = mean_colors(picture.X, labels, run.found.k)
    labels = run.data.in_file_order(labels)
    notes = source.write(options.output, labels, palette, verbatim=options.verbatim)
    return _written("output", options.output, notes)


def run_clustering(options: Namespace) -> None:
    inputs = [options.file, *([Path(options.weights)] if options.weights else [])]
    _require_safe(inputs, [path for path in (options.output, options.report, options.save) if path])
    page = import_module("fastclust.cli.report") if options.report else None
    wants_words = options.metric == "levenshtein"
    with open_source(options.file, _dialect(options), wants_words=wants_words) as source:
        if options.output:
            source.require_writable_as(options.output)
        run = run_method(prepare(source, options), options, sys.stderr.isatty())
        found, centers = run.found, centers_of(run)
        written = _write_rows(source, run, centers, options) if options.output else []
    sizes = sizes_of(found.labels, found.k)
    lines, table = describe_run(run, sizes), center_table(run, sizes, centers)
    if options.save:
        fastclust.save(run.model, options.save)
        written += _written("model", options.save, [])
    record = _record(run, options.file) if options.json or page else {}
    if page:
        steps = [*lines, ("warning", found.shortfall)] if found.shortfall else lines
        text = page.report(f"{options.command} of {options.file.name}", run, steps, table, record)
        with replacing(options.report) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
        written += _written("report", options.report, [])
    say(lines + written, out := sys.stderr if options.json else sys.stdout)
    if found.k and len(table) > 2:
        print(f"\n{table!r}", file=out)
    if found.shortfall:
        print(f"fastclust: warning: {found.shortfall}", file=sys.stderr)
    if options.json:
        print(json.dumps(record))


def run_predict(options: Namespace) -> None:
    from fastclust.cli.prediction import palette_of, predict, repeat_reading
    from fastclust.estimators.inspection import count_name, final_step

    _require_safe([options.file, options.model], [options.output] if options.output else [])
    model = fastclust.load(options.model)
    clusterer, repeated = final_step(model), repeat_reading(model, options)
    wants_words = getattr(clusterer, "metric", None) == "levenshtein"
    with open_source(options.file, _dialect(options), wants_words=wants_words) as source:
        if options.output:
            source.require_writable_as(options.output)
        data, labels = predict(model, source)
        data.notes += repeated
        k = getattr(clusterer, count_name(clusterer), None) or int(clusterer.labels_.max()) + 1
        lines = describe_rows(data, sizes_of(labels, k))
        if noise := np.count_nonzero(labels < 0):
            lines.append(("noise", f"{noise:,} rows, labelled -1"))
        if options.output:
            palette = palette_of(model, source.matrix, labels, k) if source.picture else None
            notes = source.write(
                options.output, data.in_file_order(labels), palette, verbatim=options.verbatim
            )
            lines += _written("output", options.output, notes)
    say(lines + [("", "-o FILE writes each row's cluster")] * (not options.output), sys.stdout)


def demo_arguments(options: Namespace) -> list[str]:
    """The demo is the `kmeans` command, on a photo that scikit-learn ships."""
    photo = importlib.resources.files("sklearn") / "datasets" / "images" / "china.jpg"
    print(f"Reducing a photo to {DEMO_COLORS} colours. The first run also compiles the kernels.")
    print("It is china.jpg from scikit-learn, by danielbuechele on Flickr (CC BY 2.0).")
    return [
        "kmeans",
        str(photo),
        f"-k={DEMO_COLORS}",
        f"--seed={options.seed}",
        f"--output={options.output}",
    ]

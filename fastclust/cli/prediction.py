"""Applying a saved model to a file."""

import warnings
from argparse import Namespace
from typing import Any

import numpy as np

from fastclust.cli.dataset import TAKE_MISSING, Dataset, as_items, frame_of
from fastclust.cli.files.cells import Cells
from fastclust.cli.files.source import Source
from fastclust.cli.selection import Frame, blank_totals, find, listing, select
from fastclust.cli.summary import mean_colors
from fastclust.estimators.inspection import centers_of, final_step, is_pipeline
from fastclust.runtime.arrays import Array


def _first_step(model: Any) -> Any:
    return model[0] if is_pipeline(model) else model


def _names(model: Any) -> list[str]:
    first = _first_step(model)
    return list(
        first.recipe_.columns
        if hasattr(first, "recipe_")
        else getattr(first, "feature_names_in_", ())
    )


def _read(source: Source, model: Any, metric: Any) -> tuple[Frame, list[str]]:
    sheet = source.sheet
    assert sheet
    cells, names, everything = Cells(sheet, source.dialect), _names(model), range(len(sheet.names))
    if metric == "levenshtein":
        at = 0 if len(everything) == 1 else find(sheet.names, (names or ["word"])[0])
        return Frame({sheet.names[at]: cells.texts([at], verbatim=True)[0]}), []
    if not names:  # The model was fitted to an array.
        return select(
            sheet, cells, list(everything), are_chosen=False, takes_text=metric == "gower"
        )
    positions = [find(sheet.names, name) for name in names]
    codes = final_step(model)._metric.gower.codes if metric == "gower" else [None] * len(names)
    numeric = [at for at, known in zip(positions, codes, strict=True) if known is None]
    texts = [at for at in positions if at not in numeric]
    arrays = dict(zip(numeric + texts, cells.numbers(numeric) + cells.texts(texts), strict=True))
    frame = Frame({name: arrays[at] for name, at in zip(names, positions, strict=True)})
    return frame, blank_totals(arrays)


def repeat_reading(model: Any, options: Namespace) -> list[str]:
    """Read numbers as the fit did, unless `options` say how. Return a note on that."""
    saved = getattr(final_step(model), "reading_", {})
    marks = () if options.decimal or options.thousands else ("decimal", "thousands")
    repeated = [(name, saved[name]) for name in marks if saved.get(name)]
    vars(options).update(repeated, na=[*options.na, *saved.get("na", ())])
    repeated += [("na", mark) for mark in saved.get("na", ())]
    listed = " ".join(f"--{name} {value!r}" for name, value in repeated)
    return [f"read as for the fit: {listed}"] * bool(listed)


def predict(model: Any, source: Source) -> tuple[Dataset, Array]:
    metric, names = getattr(final_step(model), "metric", None), _names(model)
    if source.sheet:
        frame, notes = _read(source, model, metric)
        notes = [f"columns: {listing(frame.columns)}", *source.sheet.notes, *notes]
        data = Dataset(frame, frame.columns, notes)
    elif names and set(names) <= set(own := source.matrix_names):
        data = Dataset(frame_of(source.matrix, own, list(map(own.index, names))), names, [])
    else:
        data = Dataset(source.matrix, source.matrix_names, [])
    if isinstance(data.original, Frame):
        missing = getattr(final_step(model), "reading_", {}).get("missing")
        fills = getattr(_first_step(model), "missing", None) == "median"
        takes_missing = fills or (metric in TAKE_MISSING and missing != "skip")
        data.leave_out_missing(takes_missing=takes_missing, can_fill=False)
    data.notes += ["prepared as the model's own data was"] * is_pipeline(model)
    with warnings.catch_warnings():
        # The names were matched above.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return data, np.asarray(model.predict(as_items(data.original, metric)))


def palette_of(model: Any, pixels: Any, labels: Array, k: int) -> Array:
    """The model's own colours, if its centres are colours."""
    is_plain = not is_pipeline(model) and getattr(model, "metric", None) != "cosine"
    centers = centers_of(model) if is_plain else None
    return mean_colors(pixels, labels, k) if centers is None else centers

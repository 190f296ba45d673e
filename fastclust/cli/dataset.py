"""From an input file to what a method clusters, with a note on each step."""

from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastclust.cli.files.arrays import read_array
from fastclust.cli.files.cells import Cells
from fastclust.cli.files.source import Source
from fastclust.cli.selection import Frame, find, find_all, is_missing, listing, select
from fastclust.prepare.recipe import Recipe, learn_recipe
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import as_matrix, as_weights

TAKE_MISSING = ("gower", "nan_euclidean")
TAKE_TEXT = ("gower", "levenshtein")
_IN_OWN_UNITS = ("haversine", "hamming", "jaccard", "precomputed", *TAKE_TEXT)
_SCALE_NOTES = {
    "standard": "each column scaled to variance 1 (--scale none keeps the units)",
    "none": "the columns keep their own units",
    "degrees": "latitude and longitude converted from degrees; distances are in radians",
}


@dataclass
class Dataset:
    """
    Attributes
    ----------
    original : the rows that are clustered, in their own units: a frame, or the file's matrix
    X : the same as the method gets them
    is_kept : a mask of those rows among the file's, or None for all
    """

    original: Any
    names: list[str]
    notes: list[str]
    X: Any = None
    is_kept: Array | None = None
    weights: Doubles | None = None
    recipe: Recipe | None = None
    steps: dict[str, Any] = field(default_factory=dict)  # the settings of its preparation
    pca: Any = None
    reading: dict[str, Any] = field(default_factory=dict)  # the options that `predict` repeats

    def in_file_order(self, labels: Array) -> Array:
        """Masked where a row was left out."""
        if self.is_kept is None:
            return labels
        spread = np.zeros(len(self.is_kept), labels.dtype)
        spread[self.is_kept] = labels
        return np.ma.masked_array(spread, ~self.is_kept)

    def leave_out_missing(self, *, takes_missing: bool, can_fill: bool = True) -> None:
        """A row without any value is never clustered."""
        masks = [is_missing(column) for _, column in self.original.items()]
        is_empty, has_gap = np.logical_and.reduce(masks), np.logical_or.reduce(masks)
        is_out = is_empty if takes_missing else has_gap
        is_out = is_out if self.weights is None else is_out | np.isnan(self.weights)
        if is_out.all():
            emptiest = self.names[int(np.argmax([mask.sum() for mask in masks]))]
            raise ValueError(
                f"Every row has a missing value, most often in {emptiest!r}. "
                + (
                    "Pass --missing median, or --exclude that column."
                    if can_fill
                    else "Fill them first."
                )
            )
        if gaps := np.count_nonzero(has_gap & ~is_out):
            self.notes.append(f"rows kept despite missing values: {gaps:,}")
        if is_out.any():
            hint = " (--missing median fills them)" * bool(
                can_fill and (has_gap & is_out & ~is_empty).any()
            )
            self.notes.append(
                f"rows left out for missing values: {np.count_nonzero(is_out):,}{hint}"
            )
            self.is_kept, self.original = ~is_out, self.original.rows(~is_out)
            self.weights = None if self.weights is None else self.weights[~is_out]


def _candidates(names: list[str], options: Namespace, weights_at: int | None) -> list[int]:
    excluded = {*find_all(names, options.exclude), weights_at}
    wanted = find_all(names, options.columns) or range(len(names))
    if not (candidates := [at for at in wanted if at not in excluded]):
        raise ValueError("No column is left to cluster. Exclude fewer.")
    return candidates


def _from_sheet(source: Source, options: Namespace) -> Dataset:
    sheet = source.sheet
    assert sheet
    cells, names = Cells(sheet, source.dialect), sheet.names
    weights_at = find(names, options.weights) if options.weights else None
    candidates = _candidates(names, options, weights_at)
    if options.metric == "levenshtein":
        if len(candidates) > 1:
            raise ValueError(
                f"Name the column of words with --columns. There are {listing(names)}."
            )
        frame, notes = (
            Frame({names[candidates[0]]: cells.texts(candidates, verbatim=True)[0]}),
            list[str](),
        )
    else:
        takes_text = options.metric == "gower"
        frame, notes = select(
            sheet, cells, candidates, are_chosen=bool(options.columns), takes_text=takes_text
        )
    data = Dataset(
        frame, frame.columns, [f"columns: {listing(frame.columns)}", *sheet.notes, *notes]
    )
    if weights_at is not None:
        [data.weights] = (
            cells.numbers([weights_at]) if cells.numeric([weights_at]) else [np.zeros(1)]
        )
        if not (data.weights > 0).any():
            raise ValueError(
                f"--weights needs numbers above 0, and {names[weights_at]!r} has none."
            )
        if (data.weights < 0).any():
            raise ValueError(
                "--weights must not be negative, but are in data row "
                f"{(data.weights < 0).argmax() + 1}."
            )
        data.notes.append(f"weights: {names[weights_at]}")
    return data


def frame_of(X: Any, names: list[str], positions: list[int]) -> Frame:
    X = as_matrix(X)[0]
    return Frame({names[at]: X[:, at].astype(np.float64) for at in positions})


def _from_matrix(source: Source, options: Namespace) -> Dataset:
    """It is read in place, unless an option asks for columns to be picked or changed."""
    X = source.matrix
    assert X is not None
    data = Dataset(X, source.matrix_names, [])
    if picture := source.picture:
        data.notes.append(f"one row for each pixel of {picture.width} x {picture.height}")
    if options.weights:
        if not Path(options.weights).is_file():
            raise ValueError("For an array or an image, --weights names a .npy file of weights.")
        data.weights = as_weights(read_array(Path(options.weights)).ravel(), len(X))
    if options.columns or options.exclude or options.missing or options.scale not in (None, "none"):
        data.original = frame_of(X, data.names, _candidates(data.names, options, None))
        data.names = data.original.columns
    return data


def _scale(source: Source, options: Namespace) -> str:
    if options.scale == "standard" and options.metric in _IN_OWN_UNITS:
        raise ValueError(
            f"--metric {options.metric} needs the columns as they are, not --scale standard."
        )
    if options.scale == "degrees" and options.metric != "haversine":
        raise ValueError("--scale degrees is for --metric haversine.")
    is_plain = (
        source.sheet is None or options.metric in _IN_OWN_UNITS or getattr(options, "eps", None)
    )
    return str(options.scale or ("none" if is_plain else "standard"))


def _require_radians(data: Dataset) -> None:
    if np.nanmax(np.abs(data.X[:, 0])) > np.pi / 2 or np.nanmax(np.abs(data.X)) > 2 * np.pi:
        raise ValueError(
            f"--metric haversine takes {listing(data.names)} as latitude and longitude, and "
            "they are too large for that. For degrees pass --scale degrees; --columns sets their "
            "order."
        )
    data.notes.append(
        f"latitude and longitude, in radians or converted to them: {listing(data.names)}"
    )


def _reduce(data: Dataset, size: float, seed: int) -> None:
    from sklearn.decomposition import PCA

    if size > min(data.X.shape):
        raise ValueError(f"--pca can be at most {min(data.X.shape)} here, not {size}.")
    if not np.ptp(data.X, axis=0).any():
        raise ValueError("All rows are equal, so --pca has nothing to keep.")
    data.pca = PCA(size, random_state=seed % 2**32).fit(data.X)
    data.X, share = data.pca.transform(data.X), data.pca.explained_variance_ratio_.sum()
    data.notes.append(
        f"reduced by PCA to {data.X.shape[1]} columns, with {share:.1%} of the variance"
    )


def as_items(original: Any, metric: Any) -> Any:
    return np.asarray(original)[:, 0] if metric == "levenshtein" else np.asarray(original)


def prepare(source: Source, options: Namespace) -> Dataset:
    metric, scale, fills = options.metric, _scale(source, options), options.missing == "median"
    if (options.pca and metric in (*_IN_OWN_UNITS, *TAKE_MISSING)) or (
        fills and metric in TAKE_TEXT
    ):
        raise ValueError(
            f"--{'pca' if options.pca else 'missing median'} does not go with --metric {metric}."
        )
    data = (_from_sheet if source.sheet else _from_matrix)(source, options)
    data.reading = {
        name: getattr(options, name) for name in ("decimal", "thousands", "na", "missing")
    }
    if isinstance(data.original, Frame):
        takes_missing = fills or (metric in TAKE_MISSING and options.missing != "skip")
        data.leave_out_missing(takes_missing=takes_missing, can_fill=metric not in TAKE_TEXT)
    if isinstance(data.original, Frame) and metric not in (*TAKE_TEXT, "precomputed"):
        data.steps = {"scale": scale, "missing": "median" if fills else "skip"}
        columns = dict(data.original.items())
        data.recipe = learn_recipe(columns, data.weights, **data.steps)
        data.X = data.recipe.apply(list(columns.values()))
        if fills:
            data.notes.append("missing values filled with their column's median")
        data.notes.append(_SCALE_NOTES[scale])
    else:
        data.X = as_items(data.original, metric)
    if metric == "haversine" and len(data.names) == 2:
        _require_radians(data)
    if options.pca:
        _reduce(data, options.pca, options.seed)
    return data

"""Rows of any kind as points in a plane."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.metrics.groups import Groups
from fastclust.plot.style import as_text
from fastclust.runtime.arrays import Array, Doubles

MOST_POINTS, MOST_BY_DISTANCE = 20_000, 1000
_FEWEST_SHOWN = 30  # of a cluster
_MOST_CELLS = 4e6


class View(NamedTuple):
    rows: Array  # those that are shown
    places: Doubles  # (len(rows), 2)
    titles: tuple[str, str]
    origin: Doubles | None = None  # If the view is linear, x lies at (x - origin) @ axes.
    axes: Doubles | None = None


def shown_rows(groups: Groups, most: int) -> Array:
    """An even sample, with more of any cluster that it would hide."""
    fewest = min(_FEWEST_SHOWN, most // groups.k)
    chances = np.maximum(most / groups.n, fewest / groups.sizes)[groups.codes]
    return np.flatnonzero(np.random.default_rng(0).random(groups.n) < chances)


def _principal_axes(offsets: Doubles) -> tuple[Doubles, Doubles]:
    """The first two, and their shares of the variance."""
    from sklearn.utils.extmath import randomized_svd

    offsets = offsets / (np.abs(offsets).max() or 1)
    _, lengths, axes = randomized_svd(offsets, 2, random_state=0)
    lacking = 2 - len(lengths)
    shares = np.pad(lengths**2 / (np.square(offsets).sum() or 1), (0, lacking))
    return np.pad(axes.T, ((0, 0), (0, lacking))), shares


def linear_view(items: Vectors, groups: Groups, names: list[Any] | None) -> View:
    d = items.points.d
    rows = shown_rows(groups, int(min(MOST_POINTS, max(_MOST_CELLS / d, MOST_BY_DISTANCE))))
    values = items.points.at(rows)
    titles = [as_text(name) for name in names] if names else [f"column {at}" for at in range(d)]
    if d == 1:
        jitter = np.random.default_rng(0).uniform(-1, 1, len(rows))
        return View(rows, np.c_[values, jitter], (titles[0], ""), np.zeros(1), np.eye(1, 2))
    if d == 2:
        return View(rows, values, (titles[0], titles[1]), np.zeros(2), np.eye(2))
    origin = values.mean(axis=0)
    axes, shares = _principal_axes(values - origin)
    x, y = (f"principal axis {at + 1} ({shares[at]:.0%} of the variance)" for at in range(2))
    return View(rows, (values - origin) @ axes, (x, y), origin, axes)


def view_by_distance(items: Items, groups: Groups, wanted: Array) -> View:
    """Classical scaling (Torgerson 1952) of a sample that includes the rows `wanted`."""
    rows = np.union1d(shown_rows(groups, MOST_BY_DISTANCE), wanted)
    sample = items.take(rows)
    distances = sample.valid_to(sample, quick=True)
    scale = distances.max() or 1
    products = -np.square((distances + distances.T) / (2 * scale)) / 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1)[:, None]
    variances, axes = np.linalg.eigh(products)
    places = (axes * np.sqrt(np.maximum(variances, 0)) * scale)[:, :-3:-1]
    places = np.pad(places, ((0, 0), (0, 2 - places.shape[1])))
    return View(rows, places, ("principal coordinate 1", "principal coordinate 2"))

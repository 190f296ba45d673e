"""Rows, centres and their paths in a plane."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.patheffects import withStroke

from fastclust import kmeans
from fastclust.estimators.inspection import (
    as_clustered,
    centers_of,
    final_step,
    is_mixture,
    is_pipeline,
)
from fastclust.geometry.dissimilarity.names import MetricName, as_metric
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.metrics.groups import Groups, as_label_array, is_noise
from fastclust.plot.style import GRAY, as_text, color, labelled, marker
from fastclust.plot.views import View, linear_view, view_by_distance
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import is_sparse

_BY_DISTANCE = ("precomputed", "gower", "levenshtein", "nan_euclidean", "jaccard")
_MOST_NUMBERED = 60  # clusters
_NO_ROWS = np.empty(0, int)
_STYLES = 35  # of colour and shape together


def _names(X: Any, model: Any) -> list[str]:
    """Of the columns as the clusterer sees them, if they have any."""
    names = list(map(str, getattr(X, "columns", ())))
    for _, step in model.steps[:-1] if is_pipeline(model) else ():
        if hasattr(step, "recipe_"):
            names = list(step.recipe_.columns)
        elif hasattr(step, "scale_"):
            names = [f"{name}, scaled" for name in names]
        else:
            names = [f"component {at + 1}" for at in range(getattr(step, "n_components_", 0))]
        if getattr(step, "scale", None) == "standard":
            names = [f"{name}, scaled" for name in names]
    return names


def _view(
    X: Any,
    clusterer: Any,
    metric: MetricName | None,
    labels: Any,
    names: list[str],
    medoids: Array = _NO_ROWS,
) -> tuple[View, Groups]:
    metric = metric or getattr(clusterer, "metric", "euclidean")
    by_distance = callable(metric) or metric in _BY_DISTANCE or is_sparse(X)
    if by_distance:
        items = (getattr(clusterer, "_metric", None) or as_metric(metric, None, {"X": X}))(X, "X")
    else:
        items = as_metric("cosine" if metric == "cosine" else "euclidean", None, {})(X, "X")
    groups = Groups(as_label_array(labels, n=items.n))
    if by_distance:
        return view_by_distance(items, groups, medoids), groups
    assert isinstance(items, Vectors)
    view = linear_view(items, groups, names)
    if metric == "haversine":
        axes = np.degrees(np.eye(2)[::-1])
        view = View(view.rows, view.places @ axes, ("longitude", "latitude"), view.origin, axes)
    return view, groups


def _scatter(ax: Axes | None, view: View, groups: Groups, title: str, alpha: float) -> Axes:
    if len(view.rows) < groups.n:
        title += f"\n{len(view.rows):,} of {groups.n:,} rows shown"
    ax, size = labelled(ax, title, *view.titles), float(np.clip(6000 / len(view.rows), 2, 30))
    noise = is_noise(groups.names)
    styles = np.where(noise, -1, (np.arange(groups.k) - noise.cumsum()) % _STYLES)
    styles = styles[groups.codes[view.rows]]
    for style in np.unique(styles).tolist():
        x, y = view.places[styles == style].T
        if style < 0:
            ax.scatter(x, y, size, GRAY, marker="x", linewidths=0.6, label="noise", rasterized=True)
        else:
            look: dict[str, Any] = {"marker": marker(style), "alpha": alpha, "linewidths": 0}
            ax.scatter(x, y, size, color(style), rasterized=True, **look)
    if not view.titles[1]:
        ax.set_yticks([])
    return ax


def _number(ax: Axes, names: Array, places: Doubles) -> None:
    halo = [withStroke(linewidth=3, foreground="white")]
    for name, place in zip(names, places, strict=True) if len(names) <= _MOST_NUMBERED else ():
        ax.annotate(
            as_text(name),
            place,
            (4, 4),
            textcoords="offset points",
            weight="bold",
            path_effects=halo,
        )


def _draw_ellipses(ax: Axes, mixture: Any, axes: Doubles, means: Doubles) -> None:
    for j, mean in enumerate(means):
        own = mixture.covariances_ if mixture.covariance_type == "tied" else mixture.covariances_[j]
        flat = axes.T @ own @ axes if np.ndim(own) == 2 else (axes.T * own) @ axes
        variances, directions = np.linalg.eigh(flat)
        height, width = 4 * np.sqrt(np.maximum(variances, 0))
        angle = math.degrees(math.atan2(directions[1, 1], directions[0, 1]))
        label = "" if j else "2 standard deviations"
        ax.add_patch(Ellipse(mean, width, height, angle=angle, fill=False, label=label))


def _center_places(view: View, clusterer: Any, medoids: Array) -> Doubles | None:
    centers = centers_of(clusterer)
    if centers is not None and view.axes is not None:
        if getattr(clusterer, "metric", None) == "cosine":
            centers = centers / np.linalg.norm(centers, axis=1)[:, None].clip(1e-30)
        return np.asarray((centers - view.origin) @ view.axes)
    return view.places[view.rows.searchsorted(medoids)] if len(medoids) else None


def _legend(ax: Axes) -> None:
    if ax.get_legend_handles_labels()[0]:
        legend = ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=3, frameon=False)
        for handle in legend.legend_handles:
            getattr(handle, "set_sizes", list)([40])


def clusters(
    X: Any, model: Any, *, metric: MetricName | None = None, ax: Axes | None = None
) -> Axes:
    """The rows by cluster, with the model's centres, medoids, ellipses or noise.

    `model` is a fitted estimator or pipeline, or else the labels of `X`. More than two
    columns are projected by PCA. Items without coordinates are placed by their `metric`. At most
    about 20,000 rows are drawn.
    """
    clusterer, labels, names = None, model, _names(X, None)
    if hasattr(model, "fit"):
        names, X, clusterer = _names(X, model), as_clustered(model, X), final_step(model)
        labels = clusterer.predict(X)
    is_training = np.array_equal(labels, getattr(clusterer, "labels_", ()))
    medoids = getattr(clusterer, "medoid_indices_", _NO_ROWS) if is_training else _NO_ROWS
    view, groups = _view(X, clusterer, metric, labels, names, medoids)
    is_cluster = ~is_noise(groups.names)
    ax = _scatter(ax, view, groups, f"{np.count_nonzero(is_cluster):,} clusters", 0.7)
    if (places := _center_places(view, clusterer, medoids)) is not None:
        kind = "medoid" if hasattr(clusterer, "medoid_indices_") else "centre"
        size = float(np.clip(3000 / len(places), 6, 90))
        ax.scatter(
            places[:, 0],
            places[:, 1],
            s=size,
            c="black",
            marker="P",
            edgecolors="white",
            linewidths=0.6,
            label=kind,
        )
        _number(ax, np.arange(len(places)), places)
        if is_mixture(clusterer) and view.axes is not None:
            _draw_ellipses(ax, clusterer, view.axes, places)
    elif groups.k <= _MOST_NUMBERED:
        codes = groups.codes[view.rows]
        shown = np.intersect1d(codes, np.flatnonzero(is_cluster))
        _number(ax, groups.names[shown], np.array([_amid(view.places[codes == j]) for j in shown]))
    _legend(ax)
    return ax


def _amid(places: Doubles) -> Doubles:
    """One of them, since the mean of a ring lies outside it."""
    return np.asarray(places[np.square(places - np.median(places, axis=0)).sum(axis=1).argmin()])


def trajectories(model: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """The path of each centre of a `KMeans(trace=True)`, over the rows of `X` if it is given."""
    clusterer = final_step(model)
    paths = getattr(getattr(clusterer, "history_", None), "centers", None)
    if paths is None:
        raise ValueError("The centres' paths need a KMeans that was fitted with trace=True.")
    (steps, k, d), title = paths.shape, "Paths of the centres"
    title += " before split and merge" * bool(clusterer.refinements_)
    if X is None or is_sparse(X):
        view, _ = _view(paths.reshape(-1, d), None, None, np.zeros(steps * k, int), [])
        ax = labelled(ax, title, *view.titles)
    else:
        names, X = _names(X, model), as_clustered(model, X)
        view, groups = _view(
            X, clusterer, None, kmeans.assign(X, paths[-1], metric=clusterer.metric).labels, names
        )
        ax = _scatter(ax, view, groups, title, 0.3)
    assert view.axes is not None
    places = (paths - view.origin) @ view.axes
    ax.plot(places[..., 0], places[..., 1], ".-", color="black", linewidth=1, markersize=3)
    ax.scatter(
        places[0, :, 0],
        places[0, :, 1],
        s=50,
        c="white",
        edgecolors="black",
        zorder=3,
        label="start",
    )
    ax.scatter(
        places[-1, :, 0],
        places[-1, :, 1],
        s=90,
        c="black",
        marker="P",
        edgecolors="white",
        zorder=3,
        label="end",
    )
    _number(ax, np.arange(k), places[-1])
    _legend(ax)
    return ax

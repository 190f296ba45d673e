"""One figure against another: the objective by step or by k, and sorted k-distances."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fastclust import density
from fastclust.analysis.choice import Choice
from fastclust.estimators.inspection import final_step
from fastclust.geometry.dissimilarity.names import MetricName
from fastclust.plot.style import BLUE, GRAY, RED, labelled

_MOST_MARKED, _MOST_DRAWN = 80, 2000  # points of a curve
_CURVES = {  # by the history's field: the axes' titles, the first step and the step's length
    "error": ("batch", "inertia for each row, smoothed", 1, 1),
    "inertia": ("iteration (assignment, then update)", "inertia", 0, 0.5),
    "cost": ("iteration that changed a medoid", "total dissimilarity", 0, 1),
    "log_likelihood": ("iteration", "mean log-likelihood", 0, 1),
}


def _curve(ax: Axes, x: Any, y: Any, **look: Any) -> None:
    look = {"color": BLUE, "marker": "o" if len(x) <= _MOST_MARKED else ""} | look
    ax.plot(x, y, markersize=4, **look)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """The objective after each step of a fitted estimator, and after each later refinement."""
    clusterer = final_step(model)
    history = getattr(clusterer, "history_", None)
    if history is None:
        raise ValueError("A convergence plot needs a model that is fitted, and is not DBSCAN.")
    field = next(name for name in _CURVES if hasattr(history, name))
    (x, y, first, length), values = _CURVES[field], getattr(history, field)
    ax = labelled(ax, "Converged" if clusterer.converged_ else "Not converged", x, y)
    _curve(ax, steps := first + length * np.arange(len(values)), values, label="from the start")
    if later := [getattr(each, "inertia", each) for each in getattr(clusterer, "refinements_", ())]:
        after = steps[-1] + np.arange(len(later) + 1)
        _curve(
            ax,
            after,
            [values[-1], *later],
            color=RED,
            marker="s",
            linestyle="--",
            label="refinements",
        )
        ax.legend(frameon=False)
    return ax


def elbow(choice: Choice, *, ax: Axes | None = None) -> Axes:
    """The objective by k from `choose_k`, with the criterion that chose `best_k` beside it."""
    if not isinstance(choice, Choice):
        raise TypeError(
            f"elbow draws the result of fastclust.choose_k, not a {type(choice).__name__}."
        )
    table = choice.table
    ks, criterion = table["k"], "bic" if "bic" in table else "silhouette"
    title = f"Best k: {choice.best_k}" + (
        ", but no better than noise" if choice.has_structure is False else ""
    )
    ax = labelled(ax, title, "number of clusters, k", choice.objective)
    _curve(ax, ks, table["objective"], label=choice.objective)
    if choice.elbow in ks:
        at = ks == choice.elbow
        ax.plot(ks[at], table["objective"][at], "o", ms=13, mfc="none", mec="black", label="elbow")
    right, name = ax.twinx(), "BIC (lower is better)" if criterion == "bic" else criterion
    _curve(right, ks, table[criterion], color=RED, marker="s", linestyle="--", label=name)
    right.set_ylabel(name)
    right.spines["top"].set_visible(False)
    best = right.axvline(choice.best_k, color=GRAY, linestyle=":", label="best k")
    handles = [*ax.get_lines(), right.get_lines()[0], best]
    ax.legend(
        handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=4, frameon=False
    )
    return ax


def k_distances(
    X: Any,
    k: int = 5,
    *,
    eps: float | None = None,
    metric: MetricName = "euclidean",
    metric_params: dict[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each row's distance to its k-th nearest, sorted, with `eps` or else the suggested one.

    Rows below that line are DBSCAN's core rows for `min_samples=k`.
    """
    values = np.sort(density.k_distances(X, k, metric=metric, metric_params=metric_params))
    ax = labelled(
        ax,
        "Distances for choosing eps",
        "rows, sorted",
        f"distance to neighbour {k}, counting the row itself",
    )
    at = np.linspace(0, len(values) - 1, min(len(values), _MOST_DRAWN)).round().astype(int)
    _curve(ax, at, values[at])
    if eps is not None or ((values > 0) & np.isfinite(values)).any():
        level, name = (density.knee(values), "suggested eps") if eps is None else (eps, "eps")
        ax.axhline(level, color=RED, linestyle="--", label=f"{name} = {level:.3g}")
        if values[-1] > 8 * level:  # One outlier would flatten the bend.
            ax.set_ylim(0, 8 * level)
        ax.legend(frameon=False, loc="upper left")
    return ax

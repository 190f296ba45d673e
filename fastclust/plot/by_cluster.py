"""A band or a row for each cluster: silhouettes and profiles."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fastclust import metrics
from fastclust.analysis import profiles
from fastclust.metrics.groups import Groups
from fastclust.metrics.silhouettes import affordable_size
from fastclust.plot.style import as_text, color, labelled

_MOST_NAMED = 30  # clusters
_MOST_COLUMNS = 12
_MOST_WRITTEN = 120  # cells
_STEPS = 200  # in a cluster's outline


def silhouette(
    X: Any, labels: ArrayLike | None = None, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Each cluster's silhouettes, sorted, in a band as tall as the cluster is large.

    Pass the result of `fastclust.metrics.silhouette`, or its arguments. Many rows are sampled.
    """
    found = X
    if not isinstance(found, metrics.Silhouette):
        if labels is None:
            raise TypeError("Pass X and labels, or the result of fastclust.metrics.silhouette.")
        defaults: dict[str, Any] = {
            "sample_size": affordable_size(np.size(labels)),
            "random_state": 0,
        }
        found = metrics.silhouette(X, labels, **defaults | options)
    title = "Silhouettes" + f" ({found.n_noise:,} rows of noise left out)" * bool(found.n_noise)
    ax, k = labelled(ax, title, "silhouette", "cluster"), len(found.sizes)
    heights = np.maximum(found.sizes / found.sizes.sum(), 0.15 / k)
    tops = (heights + 0.1 / k).cumsum()
    for j, members in enumerate(Groups(found.labels).members):
        count = min(len(members), _STEPS)
        outline = np.quantile(found.values[members], np.linspace(1, 0, count))
        edges = np.linspace(tops[j] - heights[j], tops[j], count + 1)
        ax.stairs(outline, edges, orientation="horizontal", fill=True, color=color(j))
    named, middles = slice(None, None, -(-k // _MOST_NAMED)), tops - heights / 2
    ax.set_yticks(middles[named], list(map(as_text, found.clusters[named])))
    ax.axvline(found.score, color="black", linestyle="--", label=f"mean {found.score:.3f}")
    ax.set(xlim=(min(found.values.min() - 0.02, 0), 1), ylim=(tops[-1] + 0.1 / k, 0))
    ax.legend(loc="lower right", bbox_to_anchor=(1.02, -0.16), frameon=False)
    return ax


def profile(X: Any, labels: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Each cluster's means, coloured by how far they lie from the mean of all rows.

    Pass the result of `fastclust.profile`, or its arguments. It shows up to twelve columns.
    """
    if not isinstance(X, profiles.Profile) and labels is None:
        raise TypeError("Pass X and labels, or the result of fastclust.profile.")
    found = X if labels is None else profiles.profile(X, labels)
    if not found.columns:
        raise ValueError("A profile plot needs a column of numbers. Print the profile instead.")
    shown, k = found.most_telling(_MOST_COLUMNS), len(found.clusters)
    gaps = found.differences[:, shown]
    reach = float(np.clip(np.abs(np.nan_to_num(gaps)).max(), 1, 3))
    ax = labelled(ax, "Cluster means", "", "cluster (rows)")
    image = ax.imshow(
        gaps, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label="standard deviations from the overall mean")
    names = [as_text(found.names[at]) for at in shown]
    ax.set_xticks(range(len(shown)), names, rotation=30, ha="right", rotation_mode="anchor")
    named = range(0, k, -(-k // _MOST_NAMED))
    ax.set_yticks(named, [f"{as_text(found.clusters[j])} ({found.sizes[j]:,})" for j in named])
    for (j, at), gap in np.ndenumerate(gaps) if gaps.size <= _MOST_WRITTEN else ():
        ink, size = "white" if abs(gap) > 0.6 * reach else "black", 9 if len(shown) <= 7 else 6
        ax.text(
            at,
            j,
            found.centers_as_text(int(shown[at]))[j],
            ha="center",
            va="center",
            color=ink,
            size=size,
        )
    return ax

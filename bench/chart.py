"""The README's chart, drawn from the tables of docs/benchmarks.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from fastclust.plot.style import BLUE, GRAY, ORANGE

JOBS = {  # the tables of its standard workloads, and of its random shapes
    "Lloyd's algorithm": ("lloyd", "sweep"),
    "k-means, all defaults": ("default", "default shapes"),
    "Mini-batch k-means": ("minibatch", "minibatch shapes"),
    "k-medoids": ("medoids", "medoid shapes"),
    "Gaussian mixtures": ("mixtures", "mixture shapes"),
    "DBSCAN": ("dbscan", "dbscan shapes"),
    "Exact silhouette": ("silhouette", "silhouette shapes"),
}


def _speed_ups(page: str, table: str) -> tuple[float, float]:
    text = page.partition(f"<!-- {table} -->")[2].partition("<!-- end -->")[0]
    found = re.search(r"Speed-up: \*\*([\d.]+)x\*\* in geometric mean, ([\d.]+)x", text)
    return float(found[1]), float(found[2])


def draw(page: str, path: Path) -> None:
    ax = Figure(figsize=(7.5, 4.2), layout="constrained").subplots()
    for kind, (label, color) in enumerate(
        (("standard workloads", BLUE), ("random shapes", ORANGE))
    ):
        means, worst = zip(
            *(_speed_ups(page, tables[kind]) for tables in JOBS.values()), strict=True
        )
        places = [at + 0.4 * kind - 0.2 for at in range(len(JOBS))]
        bars = ax.barh(places, means, 0.36, color=color, label=label)
        ax.bar_label(bars, [f"{mean:g}x" for mean in means], padding=3, size=9)
        ax.plot(worst, places, "|", color="black", markersize=9, label="worst case" * kind)
    ax.axvline(1, color=GRAY, linestyle=":")
    ax.set_yticks(range(len(JOBS)), JOBS)
    ax.set(xlabel="speed-up over the fastest peer, in geometric mean", ylim=(len(JOBS) - 0.5, -0.5))
    ax.margins(x=0.08)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper right", frameon=False)
    ax.figure.savefig(path, dpi=110, metadata={"Software": None})

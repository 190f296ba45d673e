"""One self-contained page on a run. It has no scripts, and loads nothing."""

import base64
import html
import io
import json
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import fastclust
from fastclust import plot
from fastclust.cli.methods import Run
from fastclust.cli.summary import Lines
from fastclust.estimators.inspection import final_step
from fastclust.metrics.groups import Groups
from fastclust.metrics.silhouettes import affordable_size
from fastclust.tables import Table

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 72rem; margin: 2rem auto }
h1, dd { overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
html { padding: 0 1rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1.5rem }
dt { font-weight: 600 }
dd { margin: 0 }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #ddd; white-space: nowrap }
.wide, pre { overflow-x: auto; margin: 1rem 0 }
img { width: 35rem; max-width: 100% }
"""


def _figure(draw: Callable[..., Any], description: str) -> str:
    figure, image = Figure(figsize=(7, 5), layout="constrained"), io.BytesIO()
    with warnings.catch_warnings():
        # The tables show any name that the font cannot, and the columns are the model's own.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently|X does not have valid")
        draw(ax=figure.subplots())
        figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    source = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{source}">'


def _wide(result: Any) -> str:
    return f'<div class="wide">{result._repr_html_()}</div>'


def _clusters(run: Run, centers: Table) -> Iterator[str]:
    data, labels, metric = run.data, run.found.labels, run.settings.get("metric", "euclidean")
    if data.recipe and len(data.names) <= 2 and metric != "haversine":  # Its own units read best.
        draw = partial(plot.clusters, data.original, labels)
    else:
        draw = partial(plot.clusters, data.X, final_step(run.model))
    yield _figure(draw, "The rows, coloured by cluster")
    found = None
    if Groups(labels[labels >= 0]).can_be_scored:
        options = {
            "sample_size": affordable_size(len(labels)),
            **run.settings.get("metric_params", {}),
        }
        found = fastclust.metrics.silhouette(
            data.X, labels, metric=metric, random_state=0, **options
        )
        yield _figure(partial(plot.silhouette, found), "Silhouettes by cluster")
        meaning = "Above 0.5 the clusters are well apart; below 0.25 they overlap heavily."
        yield f"<p>{html.escape(' '.join(found.notes))} {meaning}</p>"
    yield "<h3>Centres, in the original units</h3>" + _wide(centers)


def _profile(run: Run) -> Iterator[str]:
    data = run.data
    found = fastclust.profile(data.original, run.found.labels, sample_weight=data.weights)
    rows = np.arange(len(data.original)) if data.is_kept is None else np.flatnonzero(data.is_kept)
    named: dict[str, Any] = {} if hasattr(data.original, "columns") else {"columns": data.names}
    found = replace(found, typical_rows=[1 + rows[each] for each in found.typical_rows], **named)
    traits = [", ".join(each) or "near the average" for each in found.distinguishing]
    yield _wide(Table({"cluster": found.clusters, "size": found.sizes, "set apart by": traits}))
    if found.columns:
        yield _figure(partial(plot.profile, found), "The means of each cluster")
    yield _wide(found) + "<p>Rows are numbered from 1, below the header.</p>"


def _sections(run: Run, lines: Lines, centers: Table) -> Iterator[tuple[str, str]]:
    steps = "".join(
        f"<dt>{html.escape(name)}</dt><dd>{html.escape(text)}</dd>" for name, text in lines
    )
    yield "What was done", f"<dl>{steps}</dl>"
    settings = run.settings
    if "eps" in settings and len(run.data.X) >= max(settings["min_samples"], 2):
        metric = {name: settings[name] for name in ("metric", "metric_params") if name in settings}
        draw = partial(
            plot.k_distances,
            run.data.X,
            max(settings["min_samples"], 2),
            eps=settings["eps"],
            **metric,
        )
        yield "The choice of eps", _figure(draw, "Sorted k-distances")
    elif run.choice:
        yield (
            "The choice of k",
            _figure(partial(plot.elbow, run.choice), "Scores by k") + _wide(run.choice),
        )
    elif "eps" not in settings:
        yield (
            "The choice of k",
            f"<p>k = {run.found.k} was given. <code>-k auto</code> compares others.</p>",
        )
    yield "The clusters", "\n".join(_clusters(run, centers))
    if run.found.k and settings.get("metric") not in ("precomputed", "levenshtein"):
        yield "What sets them apart", "\n".join(_profile(run))
    if "eps" not in settings:
        yield "Convergence", _figure(partial(plot.convergence, run.model), "The objective by step")


def report(title: str, run: Run, lines: Lines, centers: Table, record: dict[str, Any]) -> str:
    body = "\n".join(f"<h2>{name}</h2>\n{text}" for name, text in _sections(run, lines, centers))
    entries = ",\n".join(
        f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{html.escape(title)}</title>
<style>{_STYLE}</style>
<h1>{html.escape(title)}</h1>
{body}
<h2>Run record</h2>
<details><summary>As JSON</summary><pre>{{
{html.escape(entries)}
}}</pre></details>
</html>
"""

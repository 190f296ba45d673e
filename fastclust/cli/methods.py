"""The five methods. They run without scikit-learn, whose import outlasts a small job."""

import time
import warnings
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import fastclust
from fastclust.cli.dataset import Dataset
from fastclust.runtime.arrays import Array
from fastclust.runtime.outcome import ConvergenceWarning


class Found(NamedTuple):
    result: Any  # as the method's estimator publishes it
    labels: Array
    k: int
    centers: Array | None  # if they are means
    figures: dict[str, str]
    shortfall: str | None = None


def _figures(result: Any, **objective: float) -> dict[str, str]:
    return {name.replace("_", "-"): f"{value:.10g}" for name, value in objective.items()} | {
        "iterations": f"{result.n_iter} ({'converged' if result.converged else 'not converged'})",
        "seed": str(result.seed),
    }


def _kmeans(X: Any, weights: Any, n_clusters: int, **settings: Any) -> Found:
    result = fastclust.kmeans.fit(X, n_clusters, sample_weight=weights, **settings)
    engine = f"{result.algorithm}, {result.distance_share:.1%} of distances computed"
    figures = _figures(result, inertia=result.inertia) | {"engine": engine}
    return Found(result, result.labels, n_clusters, result.centers, figures, result.shortfall)


def _minibatch(X: Any, weights: Any, **settings: Any) -> Found:
    from fastclust.kmeans.minibatch.fit import Settings, fit_minibatch

    result = fit_minibatch(X, weights, Settings(**settings))
    centers, figures = (
        result.stream.public_centers(result.d),
        _figures(result, inertia=result.inertia),
    )
    labels = np.asarray(result.labels).view(np.int32)
    return Found(result, labels, len(centers), centers, figures, result.shortfall)


def _kmedoids(X: Any, weights: Any, n_clusters: int, **settings: Any) -> Found:
    result = fastclust.kmedoids.fit(X, n_clusters, sample_weight=weights, **settings)
    figures = _figures(result, inertia=result.inertia) | {"engine": result.method}
    return Found(result, result.labels, n_clusters, None, figures, result.shortfall)


def _gmm(X: Any, weights: Any, n_components: int, **settings: Any) -> Found:
    result = fastclust.mixture.fit(X, n_components, sample_weight=weights, **settings)
    figures = _figures(result, log_likelihood=result.log_likelihood)
    return Found(result, result.labels, n_components, result.means, figures, result.shortfall)


def _dbscan(X: Any, weights: Any, **settings: Any) -> Found:
    from fastclust.density.functions import cluster

    found = cluster(X, weights, **settings)
    labels, k = found.result.labels, found.result.n_clusters
    noise = np.count_nonzero(labels < 0)
    figures = {"noise": f"{noise:,} rows ({noise / len(labels):.1%}), labelled -1"}
    shortfall = None if k else "Every row is noise. Raise --eps, or lower --min-samples."
    return Found(found, labels, k, None, figures, shortfall)


_METHODS: dict[str, tuple[Callable[..., Found], str]] = {
    "kmeans": (_kmeans, "KMeans"),
    "minibatch": (_minibatch, "MiniBatchKMeans"),
    "kmedoids": (_kmedoids, "KMedoids"),
    "gmm": (_gmm, "GaussianMixture"),
    "dbscan": (_dbscan, "DBSCAN"),
}
_PASSED_ON = (
    "n_init",
    "max_iter",
    "refine",
    "batch_size",
    "method",
    "covariance_type",
    "eps",
    "min_samples",
)


@dataclass
class Run:
    data: Dataset
    estimator: str
    settings: dict[str, Any]
    found: Found
    seconds: float
    choice: Any  # of `choose_k`, or None

    @cached_property
    def model(self) -> Any:
        """The fitted estimator, behind the data's preparation."""
        from sklearn.pipeline import Pipeline

        from fastclust.prepare.transformer import TablePreparer

        data, steps = self.data, []
        if data.recipe:
            steps.append(("table", TablePreparer(data.names, **data.steps)))
            steps[0][1].recipe_ = data.recipe
        steps += [("pca", data.pca)] * (data.pca is not None)
        names = (
            np.array(data.names, object)
            if hasattr(data.original, "columns") and not steps
            else None
        )
        clusterer = getattr(fastclust, self.estimator)(**self.settings)._publish(
            self.found.result, names
        )
        clusterer.reading_ = data.reading
        return Pipeline([*steps, ("clusters", clusterer)]) if steps else clusterer


def _settings(options: Namespace) -> dict[str, Any]:
    settings = {
        name: value for name in _PASSED_ON if (value := getattr(options, name, None)) is not None
    }
    if options.command != "gmm":
        settings["metric"] = options.metric
    if getattr(options, "p", None) is not None:
        settings["metric_params"] = {"p": options.p}
    return settings if options.command == "dbscan" else settings | {"random_state": options.seed}


def _suggested_eps(data: Dataset, settings: dict[str, Any]) -> float:
    X = data.X if data.weights is None else data.X[data.weights > 0]
    if len(X) < max(settings["min_samples"], 2):
        raise ValueError(f"There are only {len(X)} rows. Lower --min-samples.")
    metric = {name: settings[name] for name in ("metric", "metric_params") if name in settings}
    distances = fastclust.density.k_distances(X, max(settings["min_samples"], 2), **metric)
    if not (distances > 0).any():
        raise ValueError(
            "The rows repeat too often to suggest an eps. Pass --eps, or raise --min-samples."
        )
    knee = fastclust.density.knee(distances)
    eps = float(Context(4, ROUND_CEILING).create_decimal(knee))  # so that it can be typed again
    again = f"--eps {eps:.6g}" + " --scale standard" * (data.steps.get("scale") == "standard")
    data.notes.append(f"eps is taken from the knee of the k-distances: {again}")
    return eps


def run_method(data: Dataset, options: Namespace, verbose: bool) -> Run:
    (fit, estimator), settings, choice = _METHODS[options.command], _settings(options), None
    began = time.perf_counter()
    if options.command == "dbscan":
        settings["eps"] = options.eps or _suggested_eps(data, settings)
    else:
        if (k := options.k) == "auto":
            template = getattr(fastclust, estimator)(**settings)
            choice = fastclust.choose_k(
                data.X, estimator=template, sample_weight=data.weights, verbose=verbose
            )
            k = choice.best_k
        elif k > len(data.X):
            raise ValueError(f"-k is {k}, but the rows to cluster number only {len(data.X)}.")
        settings["n_components" if options.command == "gmm" else "n_clusters"] = k
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        found = fit(data.X, data.weights, verbose=verbose, **settings)
    return Run(data, estimator, settings, found, time.perf_counter() - began, choice)

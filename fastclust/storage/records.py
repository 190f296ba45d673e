"""The record of a run."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.estimators.inspection import (
    as_clustered,
    centers_of,
    count_name,
    final_step,
    is_mixture,
    objective_of,
)
from fastclust.storage.fingerprints import digest, fingerprint
from fastclust.storage.models import describe, settings_of, steps_of
from fastclust.storage.values import encode
from fastclust.storage.versions import header


def _start(clusterer: Any) -> dict[str, Any] | None:
    if not hasattr(clusterer, "seed_"):
        return None
    if is_mixture(clusterer):
        init = clusterer.init_params if clusterer.means_init is None else None
    else:
        init = clusterer.init if isinstance(clusterer.init, str) else None
    if init == "auto":
        init = "build" if clusterer.method_ == "pam" else "k-medoids++"
    if init is None:
        return {"method": "given", "first_center": "given"}
    if init == "random" and is_mixture(clusterer):
        return {"method": init, "first_center": "the mean of a random share of the rows"}
    first = "the row with the least total dissimilarity" if init == "build" else "drawn by weight"
    return {"method": init, "first_center": first}


def _plain(value: Any) -> Any:
    """Lists for arrays and tuples, since a history is only there to be read."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray) else value


def _history(clusterer: Any) -> Any:
    if not hasattr(clusterer, "history_"):
        return None
    steps = {**asdict(clusterer.history_), "centers": None, "batches": None}  # Traces are long.
    if hasattr(clusterer, "refinements_"):
        steps["refinements"] = [
            asdict(each) if hasattr(each, "moved") else each for each in clusterer.refinements_
        ]
    return _plain({name: figures for name, figures in steps.items() if figures is not None})


def _has_labels(clusterer: Any) -> bool:
    """Those of `partial_fit` are only its last part's."""
    return hasattr(clusterer, "labels_") and getattr(clusterer, "stop_reason_", "") != "partial_fit"


def _require_fitted_to(first: Any, clusterer: Any, data: dict[str, Any]) -> None:
    (n, *width), names = data["shape"], [column["name"] for column in data["columns"]]
    if _has_labels(clusterer) and n != len(clusterer.labels_):
        raise ValueError(
            f"X has {n:,} rows, but the model was fitted to {len(clusterer.labels_):,}."
        )
    expected = list(getattr(first, "feature_names_in_", names))
    if (
        width != [getattr(first, "n_features_in_", None)] and hasattr(first, "n_features_in_")
    ) or names not in (expected, [""]):
        raise ValueError("X does not have the columns that the model was fitted to.")
    found = getattr(clusterer, "medoid_indices_", centers_of(clusterer))
    if found is not None and len(found) != getattr(clusterer, count_name(clusterer)):
        raise ValueError("The model's settings have changed since its fit. Fit it again.")


def outcome_of(model: Any, X: Any, sample_weight: ArrayLike | None) -> dict[str, Any]:
    clusterer = final_step(model)
    labels = clusterer.labels_ if _has_labels(clusterer) else model.predict(X)
    k = getattr(clusterer, count_name(clusterer), int(labels.max()) + 1)
    noise, *sizes = np.bincount(labels + 1, minlength=k + 1).tolist()
    outcome = {
        "k": k,
        "sizes": sizes,
        "noise": noise,
        "labels_sha256": digest(labels.astype(np.int32)),
    }
    if is_mixture(clusterer):
        outcome["log_likelihood"] = -objective_of(clusterer, as_clustered(model, X), sample_weight)
    for name in ("inertia", "n_iter", "converged", "stop_reason"):
        if hasattr(clusterer, f"{name}_"):
            outcome[name] = getattr(clusterer, f"{name}_")
    return outcome


def _missing_values(steps: list[Any]) -> str:
    if getattr(steps[0], "missing", None) == "median":
        return "filled with the column's median"
    if getattr(steps[-1], "metric", None) in ("nan_euclidean", "gower"):
        return "left out of each dissimilarity"
    return "rows left out" if hasattr(steps[0], "missing") else "refused"


def record(
    model: Any, X: Any, data_version: Any = None, *, sample_weight: ArrayLike | None = None
) -> dict[str, Any]:
    """What it takes to repeat and to audit the fit of `model` to `X`. `json.dumps` accepts it.

    `data_version` is any name for this state of the data. Pass the fit's `sample_weight` too.

    >>> from fastclust import KMeans, replay
    >>> X = [[1], [2], [3], [8], [9], [10]]
    >>> run = record(KMeans(2).fit(X), X, "2027-01")
    >>> run["inertia"], run["sizes"], replay(run, X).same
    (4.0, [3, 3], True)
    """
    *transforms, (name, clusterer) = steps = steps_of(model)
    data, params = fingerprint(X, sample_weight), settings_of(clusterer)
    _require_fitted_to(steps[0][1], clusterer, data)
    runs = (
        len(clusterer.run_inertias_)
        if hasattr(clusterer, "run_inertias_")
        else params.get("n_init")
    )
    described = {
        "method": type(clusterer).__name__,
        **outcome_of(model, X, sample_weight),
        "metric": params.get("metric"),
        "start": _start(clusterer),
        "seed": getattr(clusterer, "seed_", None),
        "n_init": runs,
        "tol": params.get("tol"),
        "max_iter": params.get("max_iter"),
        "data": {"version": data_version, **data},
        "missing_values": _missing_values([step for _, step in steps]),
        "transform": [describe(*step) for step in transforms],
        "estimator": {"name": name, "class": type(clusterer).__name__, "params": params},
        "history": _history(clusterer),
    }
    return header("record") | dict(encode(described))

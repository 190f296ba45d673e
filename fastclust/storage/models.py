"""A model as a list of steps, each with its class's name, settings and fitted state."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastclust.estimators.inspection import final_step, is_pipeline
from fastclust.kmeans.minibatch.fit import Fitted
from fastclust.kmeans.minibatch.log import Log
from fastclust.kmeans.minibatch.stream import Stream, Totals
from fastclust.sources.checks import is_dask
from fastclust.sources.rows import padded
from fastclust.storage.values import AbsentFunction

type Step = dict[str, Any]
CLUSTERERS = ("KMeans", "MiniBatchKMeans", "KMedoids", "GaussianMixture", "DBSCAN")
_HOMES = dict.fromkeys(CLUSTERERS, "fastclust") | {
    "TablePreparer": "fastclust.prepare.transformer",
    "StandardScaler": "sklearn.preprocessing",
    "PCA": "sklearn.decomposition",
}
# What a fit keeps beside its public attributes, under its name in the format.
_PRIVATE = {
    "metric": "_metric",
    "eps": "_eps",
    "covariance_type": "_kind",
    "auto_floor": "_auto_floor",
    "output": "_sklearn_output_config",
}


def _class(name: str) -> Any:
    return getattr(import_module(_HOMES[name]), name)


def steps_of(model: Any) -> list[tuple[str | None, Any]]:
    """Its fitted steps, with their names in a pipeline. It refuses any that cannot be kept."""
    named = model.steps if is_pipeline(model) else [(None, model)]
    steps = [(name, step) for name, step in named if step not in (None, "passthrough")]
    for _, step in steps:
        name = type(step).__name__
        is_last = step is final_step(model)
        if name not in _HOMES or type(step) is not _class(name) or is_last != (name in CLUSTERERS):
            raise TypeError(
                f"Cannot keep a {type(step).__module__}.{name} there. A model must be one of "
                "fastclust's estimators, alone or in a Pipeline behind StandardScaler and PCA."
            )
        check_is_fitted(step)
    return steps


def settings_of(step: Any) -> dict[str, Any]:
    """A generator gives way to the seed that it gave, and a callback is dropped."""
    params = {name: value for name, value in step.get_params().items() if name != "callback"}
    if isinstance(params.get("random_state"), np.random.Generator | np.random.RandomState):
        params["random_state"] = getattr(step, "seed_", None)
    return params


def _stream_state(fitted: Fitted) -> dict[str, Any]:
    totals, columns = fitted.stream.totals, slice(fitted.d)
    return {
        "centers": fitted.stream.centers[:, columns],
        "sums": totals.sums[:, columns],
        "masses": totals.masses,
        "stale": totals.stale,
        "rows_seen": fitted.stream.rows_seen,
        "metric": fitted.metric,
        "history": fitted.log.history(),
    }


def _resumed(model: Any, state: dict[str, Any]) -> Fitted:
    stream = Stream(padded(state["centers"]), model.cluster_centers_.dtype, None, reassigns=True)
    stream.totals = Totals(padded(state["sums"]), state["masses"], state["stale"])
    stream.rows_seen = state["rows_seen"]
    if not stream.centers.shape == stream.totals.sums.shape or {
        stream.totals.masses.shape,
        stream.totals.stale.shape,
    } != {(len(stream.centers),)}:
        raise ValueError("its running sums do not match its centres")
    log, d, outcome = (
        Log.of(state["history"]),
        model.n_features_in_,
        (model.inertia_, model.n_iter_),
    )
    return Fitted(stream, log, model.seed_, d, state["metric"], None, *outcome, model.stop_reason_)


def describe(name: str | None, step: Any) -> Step:
    held = {key: value for key, value in vars(step).items() if not is_dask(value)}
    state = {key: held[attribute] for key, attribute in _PRIVATE.items() if attribute in held}
    if "_fitted" in held:
        state["stream"] = _stream_state(step._fitted)
    return {
        "name": name,
        "class": type(step).__name__,
        "params": settings_of(step),
        "fitted": {key: value for key, value in held.items() if key[-1] == "_" and key[0] != "_"},
        "state": state,
    }


def build(description: Step) -> Any:
    """Settings that a later scikit-learn has dropped are left out."""
    kind, state = _class(description["class"]), description.get("state", {})
    known = inspect.signature(kind).parameters
    params = {name: value for name, value in description["params"].items() if name in known}
    step = kind(**params)
    vars(step).update(description.get("fitted", {}))
    vars(step).update({_PRIVATE[key]: state[key] for key in state.keys() - {"stream"}})
    if "stream" in state:
        step._fitted = _resumed(step, state["stream"])
    return step


def assemble(steps: list[Step]) -> Any:
    built = [(step["name"], build(step)) for step in steps]
    if built[0][0] is None:
        return built[0][1]
    from sklearn.pipeline import Pipeline

    return Pipeline(built)


def give_functions(model: Any, functions: Mapping[str, Callable[..., Any]]) -> None:
    """Put back the clusterer's functions, of which only the names were kept."""
    clusterer = final_step(model)
    for name, function in functions.items():
        if not (isinstance(getattr(clusterer, name, None), AbsentFunction) and callable(function)):
            raise TypeError(
                f"{name}= must be a function, and takes the place of one of the model's."
            )
        setattr(clusterer, name, function)
        if name == "metric" and hasattr(clusterer, "_metric"):
            clusterer._metric = replace(clusterer._metric, name=function)

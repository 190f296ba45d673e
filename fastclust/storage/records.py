"""The record of a run, and its repetition."""

import math
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fastclust.estimators.inspection import (
    as_clustered,
    centers_of,
    count_name,
    final_step,
    is_mixture,
    objective_of,
)
from fastclust.storage.fingerprints import differences, digest, fingerprint
from fastclust.storage.models import assemble, describe, give_functions, settings_of, steps_of
from fastclust.storage.values import decode, encode
from fastclust.storage.versions import FormatError, header, libraries, require_readable
from fastclust.tables import Table, Tabular

_SAME_OBJECTIVE = 1e-9  # relative; a mixture or a transform may round otherwise on another CPU
_OBJECTIVES = ("inertia", "log_likelihood")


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


def _outcome(model: Any, X: Any, sample_weight: ArrayLike | None) -> dict[str, Any]:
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

    >>> from fastclust import KMeans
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
        **_outcome(model, X, sample_weight),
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


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Tabular):
    """
    Attributes
    ----------
    same : bool
        Whether the data, its columns and the result are as recorded. `bool(replay)` is this too.
    same_data, same_result : bool
    differences : list of str
    model : the new fit, or None if the columns differ so that none can be made
    """

    same_data: bool
    same_result: bool
    differences: list[str]
    model: Any
    _table: Table

    @property
    def same(self) -> bool:
        return self.same_data and self.same_result

    def __bool__(self) -> bool:
        return self.same

    @property
    def table(self) -> Table:
        return self._table

    @property
    def notes(self) -> list[str]:
        return self.differences or ["The data and the result are the same as recorded."]


def _result_differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    found = ["The labels differ."] * (then["labels_sha256"] != now["labels_sha256"])
    for name in ("k", "sizes", "n_iter", *_OBJECTIVES):
        old, new = then.get(name), now.get(name)
        is_close = (
            name in _OBJECTIVES and old and new and math.isclose(old, new, rel_tol=_SAME_OBJECTIVE)
        )
        if old != new and not is_close:
            found.append(f"The result's {name}: {old} in the record, and {new} now.")
    return found


def _causes(run: dict[str, Any]) -> list[str]:
    """Of another result from the same data."""
    if run.get("stop_reason") in ("callback", "partial_fit") or run["estimator"]["params"].get(
        "warm_start"
    ):
        return ["The recorded fit was stopped by a callback, or went on from an earlier one."]
    now = libraries()
    return [
        f"{name} was at version {version}, and is at {now[name]}."
        for name, version in run["versions"].items()
        if now.get(name, version) != version
    ] or ["Perhaps the record was made without the fit's sample_weight, or from other rows."]


def replay(
    record: dict[str, Any],
    X: Any,
    *,
    sample_weight: ArrayLike | None = None,
    **functions: Callable[..., Any],
) -> Replay:
    """Refit as `record` says, behind the recorded transform, and compare the data and the result.

    A function that was the model's `metric` or `init` is passed again.
    """
    require_readable(record, "record", "The record")
    now = fingerprint(X, sample_weight)
    try:
        run = decode(record)
        model = assemble([*run["transform"], run["estimator"]])
        of_data, seed = differences(run["data"], now), run["seed"]
        _result_differences(run, run)  # It reads every figure that will be compared.
    except (ValueError, TypeError, LookupError) as error:
        raise FormatError(f"The record is damaged: {error!r}") from error
    give_functions(model, functions)
    clusterer, outcome = final_step(model), dict[str, Any]()
    clusterer.set_params(verbose=False, **{} if seed is None else {"random_state": seed})
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            clusterer.fit(as_clustered(model, X), sample_weight=sample_weight)
    except (ValueError, TypeError) as error:
        if not of_data:
            raise
        model, of_result = None, [f"The fit cannot be repeated: {error}"]
    else:
        of_result = _result_differences(run, outcome := _outcome(model, X, sample_weight))
    names = [name for name in ("k", *_OBJECTIVES, "n_iter", "noise") if name in run]
    table = Table(
        figure=names,
        recorded=[run[n] for n in names],
        replayed=[outcome.get(n, math.nan) for n in names],
    )
    causes = _causes(run) if of_result and not of_data else []
    return Replay(not of_data, not of_result, of_data + of_result + causes, model, table)

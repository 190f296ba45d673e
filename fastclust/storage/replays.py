"""Repeating a recorded run, and naming what differs."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fastclust.estimators.inspection import as_clustered, final_step
from fastclust.storage.fingerprints import differences, fingerprint
from fastclust.storage.models import assemble, give_functions
from fastclust.storage.records import outcome_of
from fastclust.storage.values import decode
from fastclust.storage.versions import FormatError, libraries, require_readable
from fastclust.tables import Table, Tabular

_SAME_OBJECTIVE = 1e-9  # relative; a mixture or a transform may round otherwise on another CPU
_OBJECTIVES = ("inertia", "log_likelihood")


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


def _figures(run: dict[str, Any]) -> dict[str, Any]:
    """Those that are compared."""
    objectives = {name: float(run[name]) for name in _OBJECTIVES if run.get(name) is not None}
    counts = {name: run.get(name) for name in ("k", "sizes", "n_iter")}
    return {"labels_sha256": run["labels_sha256"], **counts, **objectives}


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
        figures, possible_causes = _figures(run), _causes(run)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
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
        of_result = _result_differences(figures, outcome := outcome_of(model, X, sample_weight))
    names = [name for name in ("k", *_OBJECTIVES, "n_iter", "noise") if name in run]
    table = Table(
        figure=names,
        recorded=[run[n] for n in names],
        replayed=[outcome.get(n, math.nan) for n in names],
    )
    causes = possible_causes if of_result and not of_data else []
    return Replay(not of_data, not of_result, of_data + of_result + causes, model, table)

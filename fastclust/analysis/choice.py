"""Choosing the number of clusters."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.analysis.elbow import drops, elbow
from fastclust.analysis.judge import Judge, Verdict
from fastclust.analysis.refits import Refits
from fastclust.analysis.structure import has_structure
from fastclust.estimators.inspection import is_mixture, objective_name
from fastclust.estimators.kmeans import KMeans
from fastclust.runtime.progress import Advance, progress_bar, silent
from fastclust.sources.settings import RandomState, as_count
from fastclust.tables import Table, Tabular

FIRST_LIMIT, LAST_LIMIT = 20, 100  # of the search without `ks`
_NEAR_THE_END, _WIDENING = 0.75, 1.5
_STARTS = ("init", "means_init", "weights_init", "precisions_init")
_TITLES = {"calinski_harabasz": "Calinski-Harabasz", "bic": "BIC"}


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Tabular):
    """
    Attributes
    ----------
    best_k : int
        With the highest silhouette or, for mixtures, the lowest BIC. A mixture is passed over if
        more than 2% of the rows are in components too small for their covariances.
    table : columns by name, with a row for each k
        "k", "objective", "drop" (for each added cluster), "silhouette", "calinski_harabasz",
        "bic" for mixtures, and "standard_error" if the silhouettes are sampled.
    models : dict from k to the fitted estimator
    picks : dict from each criterion, and "elbow", to its k
    objective : str
        "inertia" or "negative log-likelihood".
    has_structure : bool or None
        False if uniform noise would score as well, and None if the metric has no such noise.
    overfitted : list of int
        The ks that BIC passed over.
    is_at_limit : bool
        Whether `best_k` is the largest k that was tried, so that a larger may be better.
    """

    best_k: int
    models: dict[int, Any]
    picks: dict[str, int]
    objective: str
    has_structure: bool | None
    overfitted: list[int]
    is_at_limit: bool
    _table: Table

    @property
    def table(self) -> Table:
        return self._table

    @property
    def best_model(self) -> Any:
        return self.models[self.best_k]

    @property
    def elbow(self) -> int | None:
        return self.picks.get("elbow")

    @property
    def criteria_agree(self) -> bool:
        return len(set(self.picks.values())) == 1

    @property
    def notes(self) -> list[str]:
        basis = "BIC" if "bic" in self.table else "silhouette"
        picks = ", ".join(f"{_TITLES.get(name, name)} {k}" for name, k in self.picks.items())
        notes = [
            f"The best k by {basis} is {self.best_k}. The objective is the {self.objective}.",
            f"The criteria {'agree' if self.criteria_agree else 'disagree'}: {picks}.",
        ]
        if self.overfitted:
            notes.append(
                f"BIC passes over {len(self.overfitted)} of the ks, from {self.overfitted[0]} on: "
                "components have too few rows for their covariances. Diagonal ones need fewer."
            )
        if self.has_structure is None:
            notes.append("For this input, the scores are not compared with those of uniform noise.")
        elif not self.has_structure:
            notes.append("The data shows no more structure than uniform noise: any k is arbitrary.")
        if self.is_at_limit:
            notes.append(f"{self.best_k} is the largest k that was tried. Try larger ones.")
        return notes


def _as_ks(ks: Iterable[int], n: int) -> list[int]:
    if not isinstance(ks, Iterable) or isinstance(ks, str):
        raise TypeError(f"ks must list the numbers of clusters, as range(2, 11) does, not {ks!r}.")
    checked = set[int]()
    for k in ks:
        if as_count(k, "Each of ks") > n:
            raise ValueError(f"ks has {k}, but X has only {n} rows to cluster.")
        checked.add(int(k))
    if not checked:
        raise ValueError("ks is empty. List at least one number of clusters.")
    return sorted(checked)


def _pick(verdicts: dict[int, Verdict], criterion: str) -> int | None:
    sign = -1 if criterion == "bic" else 1
    scores = {k: sign * getattr(verdict, criterion) for k, verdict in verdicts.items()}
    valid = [k for k, score in scores.items() if verdicts[k].is_complete and not math.isnan(score)]
    sound = [k for k in valid if not (criterion == "bic" and verdicts[k].is_overfitted)]
    return max(sound or valid[:1], key=scores.__getitem__, default=None)


def _judge_all(
    judge: Judge, ks: Iterable[int], verdicts: dict[int, Verdict], advance: Advance
) -> None:
    for k in ks:
        verdicts[k] = judge.verdict(k, verdicts[max(verdicts)] if verdicts else None)
        advance()


def _search(judge: Judge, criterion: str, verdicts: dict[int, Verdict], advance: Advance) -> None:
    """Judge k from 2 on, and widen the range while the best lies near its end."""
    limit, most = FIRST_LIMIT, min(LAST_LIMIT, judge.n - 1)
    for k in range(2, most + 1):
        _judge_all(judge, [k], verdicts, advance)
        if not verdicts[k].is_complete:  # There are no more distinct rows.
            del verdicts[k]
            return
        if k == limit:
            best = _pick({j: verdicts[j] for j in range(2, k + 1)}, criterion)
            if (best or 0) <= _NEAR_THE_END * limit:
                return
            limit = round(limit * _WIDENING)


def _table(verdicts: dict[int, Verdict], shown: list[int], criterion: str) -> Table:
    ks = list(verdicts)
    columns = {
        name: np.array([getattr(v, name) for v in verdicts.values()])
        for name in Verdict._fields[1:]
    }
    columns |= {"k": np.array(ks), "drop": drops(ks, columns["objective"])}
    names = ["k", "objective", "drop", "silhouette", "calinski_harabasz"]
    names += ["bic"] * (criterion == "bic")
    names += ["standard_error"] * bool((columns["standard_error"] > 0).any())
    return Table({name: columns[name][-len(shown) :] for name in names})


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    estimator: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    sample_size: int | str | None = "auto",
    random_state: RandomState = None,
    verbose: bool = False,
) -> Choice:
    """Fit `estimator` for each k, and score the results.

    Parameters
    ----------
    X : what the estimator accepts
    ks : iterable of int, optional
        By default 2 to 20, and on to at most 100 while the best is in the top quarter.
    estimator : KMeans (the default), MiniBatchKMeans, KMedoids, GaussianMixture, or a Pipeline
    sample_weight : array-like of shape (n,), optional
        Under uneven weights, the silhouettes are those of rows drawn by weight.
    sample_size : int, "auto" or None
        Rows for each silhouette. "auto" takes all of up to 20,000, and else 5,000. None takes all.
    random_state : int, Generator, RandomState or None
        If given, it replaces the estimator's.
    verbose : bool
        Show a progress bar.

    Examples
    --------
    >>> choose_k([[1], [2], [3], [8], [9], [10]], random_state=0).best_k
    2
    """
    refits = Refits(KMeans() if estimator is None else estimator, X, sample_weight, random_state)
    for name in _STARTS:
        start = getattr(refits.template, name, None)
        if not (start is None or isinstance(start, str) or callable(start)):
            raise ValueError(f"The estimator's {name} suits only one k. Leave it at its default.")
    judge, verdicts = Judge(refits, sample_size), dict[int, Verdict]()
    criterion = "bic" if is_mixture(refits.template) else "silhouette"
    listed = None if ks is None else _as_ks(ks, judge.n)
    with progress_bar("choosing k", len(listed) if listed else None, shown=verbose) as advance:
        if (first := listed[0] if listed else 2) > 1:  # So it has a drop, and can be the elbow.
            _judge_all(judge, [first - 1], verdicts, silent)
        if listed is None:
            _search(judge, criterion, verdicts, advance)
        else:
            _judge_all(judge, listed, verdicts, advance)
    shown = {k: verdicts[k] for k in listed or list(verdicts)[1:]}
    picks = {name: _pick(shown, name) for name in ("silhouette", "calinski_harabasz", "bic")}
    picks["elbow"] = elbow(list(verdicts), [each.objective for each in verdicts.values()])
    if (best := picks[criterion]) is None:
        raise ValueError(
            "No k could be scored. That takes a k from 2 up to the number of distinct rows, "
            "and more rows than clusters."
        )
    is_at_limit = best == max(shown) and (listed is not None or best == LAST_LIMIT)
    choice = Choice(
        best_k=best,
        models={k: refits.as_given(verdict.model) for k, verdict in shown.items()},
        picks={name: k for name, k in picks.items() if k},
        objective=objective_name(refits.template),
        has_structure=has_structure(judge, best, shown[best]),
        overfitted=[k for k, verdict in shown.items() if verdict.is_overfitted],
        is_at_limit=is_at_limit,
        _table=_table(verdicts, list(shown), criterion),
    )
    if is_at_limit and listed:
        warnings.warn(choice.notes[-1], stacklevel=2)
    return choice

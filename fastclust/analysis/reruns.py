"""Whether the clusters come back with other seeds."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.analysis.matching import renamed
from fastclust.analysis.refits import Refits
from fastclust.estimators.inspection import count_name, objective_name
from fastclust.metrics.agreement import adjusted_rand
from fastclust.metrics.groups import Groups
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.progress import progress_bar
from fastclust.sources.settings import as_count
from fastclust.tables import Table, Tabular, show

QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Tabular):
    """Each run's clusters are matched to those of the run with the lowest objective.

    Attributes
    ----------
    model : that best run
    labels : ndarray of shape (n,)
        Its labels.
    seeds, objectives : ndarray of shape (n_runs,)
    objective : str
        "inertia" or "negative log-likelihood".
    sizes : ndarray of shape (n_runs, k)
    agreement : ndarray of shape (n_runs, n_runs)
        The adjusted Rand index of each pair of runs.
    change_rate : ndarray of shape (n,)
        The share of the other runs that put each row in another cluster.
    """

    model: Any
    labels: Array
    seeds: Array
    objectives: Doubles
    objective: str
    sizes: Array
    agreement: Doubles
    change_rate: Doubles

    @property
    def quantiles(self) -> dict[float, float]:
        """Of the objective."""
        return dict(zip(QUANTILES, np.quantile(self.objectives, QUANTILES).tolist(), strict=True))

    @property
    def median(self) -> float:
        return self.quantiles[0.5]

    @property
    def mean_agreement(self) -> float:
        return float(self.agreement[np.triu_indices_from(self.agreement, 1)].mean())

    @property
    def table(self) -> Table:
        k, best = self.sizes.shape[1], self.sizes[self.objectives.argmin()]
        return Table(
            cluster=np.arange(k),
            size=best,
            smallest=self.sizes.min(axis=0),
            median=np.median(self.sizes, axis=0),
            largest=self.sizes.max(axis=0),
            change_rate=np.bincount(self.labels, self.change_rate, k) / np.maximum(best, 1),
        )

    @property
    def notes(self) -> list[str]:
        least, _, lower, median, upper, _, most = map(show, self.quantiles.values())
        return [
            f"Over {len(self.seeds)} seeds the {self.objective} has median {median}, quartiles "
            f"{lower} and {upper}, and range {least} to {most}.",
            f"Two runs agree by an adjusted Rand index of {self.mean_agreement:.3f} on average, "
            f"and {self.agreement.min():.3f} at worst.",
            f"{np.mean(self.change_rate == 0):.1%} of the rows never change cluster.",
        ]


def _agreement(runs: list[Array]) -> Doubles:
    """Runs that are equal once matched are compared only once."""
    firsts: dict[bytes, int] = {}
    kinds = np.array([firsts.setdefault(labels.tobytes(), len(firsts)) for labels in runs])
    groups = [Groups(np.frombuffer(labels, runs[0].dtype)) for labels in firsts]
    between = np.ones((len(groups), len(groups)))
    for a, b in combinations(range(len(groups)), 2):
        between[a, b] = between[b, a] = adjusted_rand(groups[a], groups[b])
    return np.asarray(between[kinds[:, None], kinds])


def stability(
    estimator: Any,
    X: Any,
    n_runs: int = 20,
    *,
    sample_weight: ArrayLike | None = None,
    verbose: bool = False,
) -> Stability:
    """Fit copies of `estimator` with `n_runs` seeds, which follow from its own `random_state`.

    >>> from fastclust import KMeans
    >>> stability(KMeans(2, random_state=0), [[1], [2], [3], [8], [9], [10]]).mean_agreement
    1.0
    """
    n_runs, refits = as_count(n_runs, "n_runs", least=2), Refits(estimator, X, sample_weight)
    seeds = np.random.default_rng(refits.seed).choice(2**32, n_runs, replace=False)
    k, runs, objectives = getattr(refits.template, count_name(refits.template)), [], []
    with progress_bar("runs", n_runs, shown=verbose) as advance:
        for seed in seeds.tolist():
            model = refits.fit(random_state=seed)
            runs.append(refits.labels(model).astype(np.min_scalar_type(2 * k)))
            objectives.append(refits.objective(model))
            if np.argmin(objectives) == len(runs) - 1:
                best, labels = model, refits.labels(model)
            advance()
    targets, changes = Groups(labels), np.zeros(len(labels))
    for run in runs:
        groups = Groups(run)
        run[:] = renamed(groups, targets)[groups.codes]
        changes += run != labels
    width = max(k, *(int(run.max()) + 1 for run in runs))
    return Stability(
        model=refits.as_given(best),
        labels=labels,
        seeds=seeds,
        objectives=np.array(objectives),
        objective=objective_name(best),
        sizes=np.array([np.bincount(run, minlength=width) for run in runs]),
        agreement=_agreement(runs),
        change_rate=changes / (n_runs - 1),
    )

"""How close fits come to the best known inertias, and whether they find the true clusters."""

import json
from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bench import contenders

SEEDS = 5
MOST_ROWS = 20_000
LABELLED = ("s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "birch1", "birch2")
SETTINGS = {
    "scikit-learn": ("scikit-learn", {}),
    "scikit-learn, n_init=10": ("scikit-learn", {"n_init": 10}),
    "fastclust, refine=False": ("fastclust", {"refine": False}),
    "fastclust": ("fastclust", {}),
    "fastclust, refine=True": ("fastclust", {"refine": True}),
}


def known_values(folder):
    for entry in json.loads((folder / "catalog.json").read_text(encoding="utf-8")):
        for answer in entry["known_answers"]:
            if answer["kind"] == "kmeans_sse" and entry["n"] <= MOST_ROWS:
                X = np.load(folder / entry["file"])["X"].astype(float)
                yield from ((X, int(k), inertia) for k, inertia in answer["by_k"].items())


def fit(setting, X, k, seed):
    library, options = SETTINGS[setting]
    return contenders.estimator(library)(k, random_state=seed, **options).fit(X)


@pytest.mark.parametrize("setting", SETTINGS)
def bench_known_values(contest, benchmark, folder, setting):
    cases = list(known_values(folder))

    def gaps(seeds):
        return [
            fit(setting, X, k, seed).inertia_ / best - 1 for X, k, best in cases for seed in seeds
        ]

    warm_up = partial(gaps, [SEEDS]) if setting.startswith("fastclust") else int
    found = contest(
        "quality",
        setting,
        "mean gap / worst gap / time for all",
        partial(gaps, range(SEEDS)),
        1,
        warm_up,
    )
    seconds = benchmark.stats["min"] / SEEDS
    benchmark.extra_info["figure"] = f"{np.mean(found):.2%} / {max(found):.1%} / {seconds:.1f} s"


@pytest.mark.parametrize("name", LABELLED)
@pytest.mark.parametrize("setting", ["scikit-learn", "fastclust"])
def bench_true_clusters(contest, benchmark, folder, setting, name):
    """A fit finds them all if nearest centres and true centres pair off both ways."""
    data = np.load(folder / f"sipu/{name}.npz")
    X, k = data["X"].astype(float), data["labels"].max() + 1
    truth = [X[data["labels"] == label].mean(axis=0) for label in range(k)]

    def finds_all(seed):
        distances = cdist(fit(setting, X, k, seed).cluster_centers_, truth)
        return len(set(distances.argmin(0))) == len(set(distances.argmin(1))) == k

    found = contest("true clusters", setting, name, lambda: sum(map(finds_all, range(10))), 1, int)
    benchmark.extra_info["figure"] = str(found)

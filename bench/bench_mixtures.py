"""Gaussian mixtures beside scikit-learn's."""

from functools import partial

import numpy as np
import pytest
import sklearn.mixture

import fastclust
from bench import workloads
from bench.measures import peak_bytes
from fastclust.mixture.parameters import KINDS, covariance_shape, has_matrices

CLASSES = {"fastclust": fastclust.GaussianMixture, "scikit-learn": sklearn.mixture.GaussianMixture}
JOBS = [
    ("full", "geo/geonames_cities", None, 32),
    ("full", "tabular/letter", None, 26),
    ("full", "vectors/glove_100k", 30_000, 16),
    ("diag", "vectors/glove_100k", None, 64),
]
COLUMNS = (1, 3, 10, 30, 80, 200)


def from_start(library, kind, X, k, iterations=20):
    """Random rows as means, each with the columns' mean variance."""
    d, means = X.shape[1], workloads.Workload("", k, lambda: X).start()
    precisions = np.ones(covariance_shape(kind, k, d)) * (np.eye(d) if has_matrices(kind) else 1)
    return CLASSES[library](
        k,
        covariance_type=kind,
        tol=0,
        reg_covar=1e-4,
        max_iter=iterations,
        weights_init=np.full(k, 1 / k, X.dtype),
        means_init=means,
        precisions_init=(precisions / X.var(axis=0).mean()).astype(X.dtype),
    )


def describe(kind, name, X, k):
    return f"{kind}: {name}, {len(X):,} x {X.shape[1]} {X.dtype}, k={k}"


def time_em(contest, benchmark, table, library, kind, name, X, k):
    fit, warm_up = (partial(from_start(library, kind, X, k, count).fit, X) for count in (20, 1))
    rounds = 3 if library == "fastclust" or X.size * k < 1e5 else 1
    model = contest(table, describe(kind, name, X, k), library, fit, rounds, warm_up)
    benchmark.extra_info["inertia"] = abs(float(model.lower_bound_))


def shape(request, number):
    """Each type at each width, with n and k drawn from the seed."""
    rng, d = np.random.default_rng((request.config.option.seed, number)), COLUMNS[number // 4]
    kind, k = KINDS[number % 4], round(np.exp(rng.uniform(np.log(2), np.log(40))))
    most = 3e6 / k / (1 + d / 50 + d * d / 100 * has_matrices(kind))
    n = round(np.exp(rng.uniform(np.log(1000), np.log(max(most, 2000)))))
    data, dtype = workloads.KINDS[number % 3], ("float32", "float64")[(number + number // 4) % 2]
    return kind, data, workloads.generate(data, n, d, k, dtype), k


@pytest.mark.parametrize("library", CLASSES)
@pytest.mark.parametrize("job", JOBS, ids=str)
def bench_mixture_fit(contest, benchmark, folder, job, library):
    kind, file, n, k = job
    X = workloads.sampled(folder, file, n, "float64")
    time_em(contest, benchmark, "mixtures", library, kind, file.split("/")[1], X, k)


@pytest.mark.parametrize("library", CLASSES)
@pytest.mark.parametrize("number", range(4 * len(COLUMNS)))
def bench_mixture_shapes(contest, benchmark, request, number, library):
    time_em(contest, benchmark, "mixture shapes", library, *shape(request, number))


@pytest.mark.parametrize("library", CLASSES)
@pytest.mark.parametrize("job", ["default fit", "predict_proba"])
@pytest.mark.parametrize("number", range(0, 4 * len(COLUMNS), 3))
def bench_mixture_calls(contest, benchmark, request, number, job, library):
    kind, name, X, k = shape(request, number)
    if job == "default fit":
        call = CLASSES[library](k, covariance_type=kind, random_state=0).fit
    else:
        call = from_start(library, kind, X, k, 2).fit(X).predict_proba
    found = contest(
        f"mixture {job} shapes", describe(kind, name, X, k), library, partial(call, X), 2
    )
    if job == "default fit":
        benchmark.extra_info["inertia"] = abs(float(found.score(X)))


@pytest.mark.parametrize("job", JOBS, ids=str)
def bench_mixture_memory(contest, benchmark, folder, job):
    kind, file, n, k = job
    X = workloads.sampled(folder, file, n, "float64")

    peak = partial(
        peak_bytes,
        fastclust.GaussianMixture(k, covariance_type=kind, max_iter=2, random_state=0).fit,
        X,
    )
    size = contest(
        "mixture memory",
        describe(kind, file.split("/")[1], X, k),
        "extra memory / allowance",
        peak,
        1,
    )
    benchmark.extra_info["figure"] = (
        f"{size / 1e6:.0f} / {(X.nbytes + 32 * len(X)) / 1e6 + 100:.0f} MB"
    )


def bench_mixture_faithful(contest, benchmark, folder):
    X = np.loadtxt(folder / "small/faithful.csv", delimiter=",", skiprows=1)
    fit = partial(fastclust.mixture.fit, X, 2, tol=1e-10, random_state=0)
    total = contest("faithful", "Old Faithful, full, k=2", "log-likelihood", fit, 1).log_likelihood
    assert total == pytest.approx(-1130.264, abs=5e-4)
    benchmark.extra_info["figure"] = f"{total:.3f}"

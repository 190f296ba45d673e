"""Whole calls beside the peers."""

import timeit
from contextlib import suppress
from functools import cache, partial

import numpy as np
import pytest
from sklearn.cluster import kmeans_plusplus
from sklearn.datasets import load_iris

import fastclust
from bench import contenders
from fastclust.kmeans.filters.choice import FILTERS

BOTH = ("fastclust", "scikit-learn")


def describe(workload):
    X = workload.load()
    return f"{workload.name}, {len(X):,} x {X.shape[1]} {X.dtype}, k={workload.k}"


def rounds_for(workload, passes, fewest):
    """Enough for about two seconds of the peers' time."""
    n, d = workload.load().shape
    seconds = passes * n * (workload.k * (d + 8) / 4e10 + 3e-8)
    return int(np.clip(2 / seconds, fewest, 30))


def warm_up(library, call, X, k):
    """Only the whole input compiles the right kernels of ours, and hands SuperKMeans its rows."""
    return partial(call, X if library in ("fastclust", "SuperKMeans") else X[: 2 * k + 500].copy())


@cache
def outclassed_peers(workload):
    """Those that a short trial puts at over two minutes and four times the fastest peer's time."""
    X, start, estimates = workload.load(), workload.start(), {}
    if len(X) * workload.k < 1e9:
        return []
    sample = X[: max(len(X) // 20, 10 * workload.k)]
    for peer in contenders.LLOYD_LIBRARIES[2:]:
        with suppress(pytest.skip.Exception):
            trial = partial(contenders.lloyd, peer, sample, start, iterations=3)
            estimates[peer] = (
                min(timeit.repeat(trial, number=1, repeat=2)) * 10 * len(X) / len(sample)
            )
    return [
        peer for peer, time in estimates.items() if time > max(120, 4 * min(estimates.values()))
    ]


@cache
def unpruned(workload):
    return contenders.lloyd("fastclust unpruned", workload.load(), workload.start())[1]


def time_lloyd(contest, benchmark, table, workload, library, fewest_rounds):
    X, call = workload.load(), partial(contenders.lloyd, library, start=workload.start())
    rounds = rounds_for(workload, contenders.ITERATIONS, fewest_rounds)
    centers, model = contest(
        table,
        describe(workload),
        library,
        partial(call, X),
        rounds,
        warm_up(library, partial(call, iterations=7), X, workload.k),
    )
    benchmark.extra_info["inertia"] = contenders.inertia(X, centers)
    if library == "fastclust":
        benchmark.extra_info["heading"] = "filter, distances, iterations"
        benchmark.extra_info["note"] = (
            f"{model.algorithm_}, {model.distance_share_:.1%}, {model.n_iter_}"
        )
    return model


@pytest.mark.parametrize("library", contenders.LLOYD_LIBRARIES)
def bench_lloyd(contest, benchmark, workload, library):
    time_lloyd(contest, benchmark, "lloyd", workload, library, 2)


@pytest.mark.parametrize(
    "library", [name for name in contenders.LLOYD_LIBRARIES if " " not in name]
)
def bench_sweep(contest, benchmark, shape, library):
    if library != "fastclust" and library in outclassed_peers(shape):
        pytest.skip("a trial showed it slow, and far behind another peer")
    time_lloyd(contest, benchmark, "sweep", shape, library, 1)


@pytest.mark.parametrize("library", BOTH)
def bench_seeding(contest, benchmark, workload, library):
    X, k = workload.load(), workload.k
    plusplus = fastclust.kmeans.plusplus if library == "fastclust" else kmeans_plusplus

    def call(X):
        return plusplus(X, k, random_state=0)[0]

    centers = contest(
        "seeding",
        describe(workload),
        library,
        partial(call, X),
        rounds_for(workload, 30, 1),
        warm_up(library, call, X, k),
    )
    benchmark.extra_info["inertia"] = contenders.inertia(X, centers)


@pytest.mark.parametrize("library", BOTH)
@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def bench_fitted(contest, workload, method, library):
    X, start = workload.load(), workload.start()
    model = contenders.estimator(library)(len(start), init=start, max_iter=1).fit(start)
    contest(
        method,
        describe(workload),
        library,
        partial(getattr(model, method), X),
        rounds_for(workload, 10, 2),
    )


@pytest.mark.parametrize("library", BOTH)
@pytest.mark.parametrize("job", ["fit", "fit, n_init=10", "predict", "transform", "score"])
def bench_iris(contest, job, library):
    X = load_iris().data
    model = contenders.estimator(library)(3, n_init=10 if "," in job else 1, random_state=0).fit(X)
    contest(
        "small",
        f"iris, 150 x 4, k=3: {job}",
        library,
        partial(getattr(model, job.split(",")[0]), X),
        100,
    )


@pytest.mark.parametrize("library", BOTH)
@pytest.mark.parametrize("method", ["predict", "transform"])
@pytest.mark.parametrize(("d", "k"), [(4, 3), (50, 100), (768, 1000)])
def bench_one_row(contest, d, k, method, library):
    X = np.random.default_rng(0).standard_normal((k + 1, d), np.float32)
    model = contenders.estimator(library)(k, init=X[:k], max_iter=1).fit(X[:k])
    contest(
        "small",
        f"one row, d={d}, k={k}: {method}",
        library,
        partial(getattr(model, method), X[k:]),
        100,
    )


@pytest.mark.parametrize("algorithm", [name for name in FILTERS if name != "lloyd"])
def bench_filter(contest, benchmark, workload, algorithm):
    """Each filter, forced, must also give the unpruned result bit for bit."""
    X, start = workload.load(), workload.start()
    if algorithm == "centers" and len(X) * workload.k > 5e8:
        pytest.skip("its bounds would take gigabytes")
    fit = partial(fastclust.kmeans.fit, X, workload.k, init=start, tol=0, algorithm=algorithm)
    result = contest(
        "filters",
        describe(workload),
        algorithm,
        partial(fit, max_iter=contenders.ITERATIONS),
        1,
        partial(fit, max_iter=1),
    )
    expected = unpruned(workload)
    assert (result.n_iter, result.inertia) == (expected.n_iter_, expected.inertia_)
    np.testing.assert_array_equal(result.labels, expected.labels_)
    np.testing.assert_array_equal(result.centers, expected.cluster_centers_)

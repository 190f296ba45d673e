"""Fits with every default beside the peers: k-means, mini-batch, sparse rows and cosine."""

from functools import partial

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from bench import contenders, workloads
from bench.bench_fits import BOTH, describe, rounds_for


def over_seeds(contest, benchmark, table, row, library, make, X, seeds):
    """Seeds change the number of iterations, so the mean over them is timed, not the best."""

    def fit_all(X, seeds):
        return [make(random_state=seed).fit(X).cluster_centers_ for seed in range(seeds)]

    # Which of our kernels run depends on the whole input, and on the seed.
    few = X[: 2 * make().n_clusters + 500]
    warm_up = partial(fit_all, X, seeds) if library == "fastclust" else partial(fit_all, few, 1)
    fitted = contest(table, row, library, partial(fit_all, X, seeds), 1, warm_up)
    inertia = np.mean([contenders.inertia(X, centers) for centers in fitted])
    benchmark.extra_info.update(calls=seeds, inertia=inertia)


def time_defaults(contest, benchmark, table, workload, library, name):
    make = partial(contenders.estimator(library, name), workload.k)
    seeds = min(rounds_for(workload, 15, 1), 10)
    over_seeds(contest, benchmark, table, describe(workload), library, make, workload.load(), seeds)


@pytest.mark.parametrize("library", contenders.ESTIMATOR_LIBRARIES)
def bench_default_fit(contest, benchmark, workload, library):
    if (workload.name, workload.k) in (("noise", 64), ("fashion", 256)):
        pytest.skip("the peers take minutes")
    time_defaults(contest, benchmark, "default", workload, library, "KMeans")


@pytest.mark.parametrize("library", BOTH)
def bench_minibatch(contest, benchmark, workload, library):
    time_defaults(contest, benchmark, "minibatch", workload, library, "MiniBatchKMeans")


@pytest.mark.parametrize("library", contenders.ESTIMATOR_LIBRARIES)
def bench_default_shapes(contest, benchmark, small_shape, library):
    time_defaults(contest, benchmark, "default shapes", small_shape, library, "KMeans")


@pytest.mark.parametrize("library", BOTH)
def bench_minibatch_shapes(contest, benchmark, small_shape, library):
    time_defaults(contest, benchmark, "minibatch shapes", small_shape, library, "MiniBatchKMeans")


@pytest.mark.parametrize("library", BOTH)
@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans"])
def bench_sparse(contest, benchmark, name, library):
    X, make = workloads.documents(), partial(contenders.estimator(library, name), 100)
    over_seeds(contest, benchmark, "sparse", f"{name}, all defaults", library, make, X, 1)


@pytest.mark.parametrize("library", [*contenders.ESTIMATOR_LIBRARIES, "faiss"])
def bench_cosine(contest, benchmark, workload, library):
    if workload.name not in ("glove", "blobs"):
        pytest.skip("these are not embeddings")
    X, start = workload.load(), normalize(workload.start())

    def call(X):
        if library == "fastclust":
            return contenders.lloyd(library, X, start, metric="cosine")[0]
        return contenders.lloyd(
            library, normalize(X), start, **{"spherical": True} if library == "faiss" else {}
        )[0]

    warm_up = partial(call, X if library == "fastclust" else X[: 2 * workload.k])
    centers = contest("cosine", describe(workload), library, partial(call, X), 2, warm_up)
    benchmark.extra_info["inertia"] = contenders.inertia(X, centers, metric="cosine")

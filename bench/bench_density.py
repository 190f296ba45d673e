"""DBSCAN beside the peers."""

from functools import cache, partial

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import fastclust
from bench import contenders, workloads
from bench.measures import peak_bytes

LIBRARIES = (*contenders.ESTIMATOR_LIBRARIES, "dbscan")
MIN_SAMPLES = 10
JOBS = [
    ("geo/geonames_cities", None, "float64", 0.3),
    ("density/worms_2", None, "float64", 20),
    ("tabular/letter", None, "float64", 3.1),
    ("vectors/glove_100k", 50_000, "float32", 2.5),
]
_MOST_STORED_PAIRS = 1e8  # scikit-learn and intelex keep every neighbour


def labels_by(library, eps, X):
    if library == "dbscan":
        return contenders.require("dbscan").DBSCAN(X.astype(np.float64), eps, MIN_SAMPLES)[0]
    return (
        contenders.estimator(library, "DBSCAN")(eps, min_samples=MIN_SAMPLES, n_jobs=-1)
        .fit(X)
        .labels_
    )


def time_dbscan(contest, benchmark, table, name, X, eps, library):
    (n, d), call = X.shape, partial(labels_by, library, eps)
    share = (fastclust.pairwise_distances(X[:: n // 200], X[1 :: n // 1000]) <= eps).mean()
    if library == "dbscan" and not 2 <= d <= 8:
        pytest.skip("its grid is for a few columns")
    if library in ("scikit-learn", "intelex") and (
        share * n * n > _MOST_STORED_PAIRS and 2 <= d <= 8
    ):
        pytest.skip("it would store too many neighbours")
    if library == "intelex" and n > 10**5:
        pytest.skip("it compares all pairs, which takes minutes")
    row = f"{name}, {n:,} x {d} {X.dtype}, eps={eps:.3g}"
    rounds = 5 if library in ("fastclust", "dbscan") and d < 9 else 1
    labels = contest(
        table,
        row,
        library,
        partial(call, X),
        rounds,
        partial(call, X if library == "fastclust" else X[:500]),
    )
    benchmark.extra_info["inertia"] = 1 + int((labels >= 0).sum())
    if library == "fastclust":
        benchmark.extra_info["note"] = f"{labels.max() + 1:,}, {(labels < 0).mean():.0%}"
        benchmark.extra_info["heading"] = "clusters, noise"


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0])
def bench_dbscan_fit(contest, benchmark, folder, job, library):
    file, n, dtype, eps = job
    X = workloads.sampled(folder, file, n, dtype)
    time_dbscan(contest, benchmark, "dbscan", file.split("/")[1], X, eps, library)


@cache
def shape(seed, number):
    """Each width with an eps for all noise, for half of the rows core, and for one cluster."""
    rng, d = np.random.default_rng((seed, number // 3)), (2, 3, 6, 20, 150)[number // 3]
    n = round(np.exp(rng.uniform(np.log(3000), np.log({2: 5e5, 3: 3e5, 6: 5e4}.get(d, 1.2e4)))))
    kind, dtype = workloads.KINDS[rng.integers(3)], ("float32", "float64")[rng.integers(2)]
    X = workloads.generate(kind, n, d, 20, dtype, seed)
    distances = fastclust.density.k_distances(X, MIN_SAMPLES)
    return (
        kind,
        X,
        float(
            (distances.min() * 0.9, np.median(distances), 2 * distances.max() + X.std() * d**0.5)[
                number % 3
            ]
        ),
    )


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("number", range(15))
def bench_dbscan_shapes(contest, benchmark, request, number, library):
    time_dbscan(
        contest, benchmark, "dbscan shapes", *shape(request.config.option.seed, number), library
    )


@pytest.mark.parametrize("library", ["fastclust", "scikit-learn"])
@pytest.mark.parametrize(
    "job", ["haversine", "cosine", "manhattan", "sparse", "precomputed", "k_distances"]
)
def bench_dbscan_calls(contest, folder, job, library):
    make = partial(contenders.estimator(library, "DBSCAN"), min_samples=MIN_SAMPLES, n_jobs=-1)
    letter, cities = (
        workloads.sampled(folder, name, n, "float64")
        for name, n in (("tabular/letter", 8000), ("geo/geonames_cities", 100_000))
    )

    def nearest(X):
        if library == "fastclust":
            return fastclust.density.k_distances(X, MIN_SAMPLES)
        return NearestNeighbors(n_neighbors=MIN_SAMPLES, n_jobs=-1).fit(X).kneighbors(X)

    call, X = {
        "haversine": lambda: (make(0.005, metric=job).fit, np.radians(cities)),
        "cosine": lambda: (
            make(0.15, metric=job).fit,
            workloads.sampled(folder, "vectors/glove_100k", 15_000, "float32"),
        ),
        "manhattan": lambda: (make(9, metric=job).fit, letter),
        "sparse": lambda: (make(0.8, metric="cosine").fit, workloads.documents(5000)),
        "precomputed": lambda: (make(4, metric=job).fit, fastclust.pairwise_distances(letter)),
        "k_distances": lambda: (nearest, cities),
    }[job]()
    contest("dbscan calls", f"{job}, {X.shape[0]:,} x {X.shape[1]:,}", library, partial(call, X), 1)


def bench_dbscan_ten_million(contest, benchmark):
    """About 3,000 neighbours for each row."""
    X = np.random.default_rng(0).random((10**7, 2))
    fit = fastclust.DBSCAN(0.01, min_samples=MIN_SAMPLES).fit
    contest(
        "dbscan memory",
        "uniform, 10,000,000 x 2, eps=0.01",
        "time, peak with X",
        partial(fit, X),
        1,
        partial(fit, X[: 10**5]),
    )
    peak = peak_bytes(fit, X) + X.nbytes
    benchmark.extra_info["figure"] = f"{benchmark.stats['min']:.1f} s, {peak / 1e6:,.0f} MB"


def bench_dbscan_labels(contest, benchmark, folder):
    """Labels and core rows must be scikit-learn's, at half, once and twice the suggested eps."""

    def check():
        paths = [
            path for group in ("sipu", "fcps", "density") for path in (folder / group).glob("*.npz")
        ]
        for path in paths:
            X = np.load(path)["X"].astype(float)
            for eps in fastclust.density.suggest_eps(X, MIN_SAMPLES) * np.array([0.5, 1, 2]):
                ours, theirs = (
                    contenders.estimator(name, "DBSCAN")(eps, min_samples=MIN_SAMPLES).fit(X)
                    for name in LIBRARIES[:2]
                )
                np.testing.assert_array_equal(ours.labels_, theirs.labels_)
                np.testing.assert_array_equal(
                    ours.core_sample_indices_, theirs.core_sample_indices_
                )
        return len(paths)

    count = contest(
        "dbscan labels", "sipu, fcps and density", "sets with scikit-learn's labels", check, 1, int
    )
    benchmark.extra_info["figure"] = f"{count} of {count}"

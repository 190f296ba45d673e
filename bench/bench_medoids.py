"""k-medoids and the dissimilarities beside the peers, and against known answers."""

import json
from functools import partial

import numpy as np
import pytest
import sklearn.metrics
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

import fastclust
from bench import contenders, workloads
from bench.measures import peak_bytes

JOBS = [
    ("pam", "tabular/letter", 5000, "float64", 26),
    ("fasterpam", "tabular/pendigits", 10992, "float64", 10),
    ("fasterpam", "vectors/glove_100k", 15000, "float32", 200),
]
SEEDS = 3
METRICS = [
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine"),
    *("correlation", "hamming", "jaccard", "haversine", "nan_euclidean"),
]


def cost(X, medoids):
    X = X.astype(np.float64)
    return float(fastclust.pairwise_distances(X, X[medoids]).min(axis=1).sum())


def medoids_by(library, method, k, X, metric):
    """From each of a few seeds, unless the start is BUILD."""
    seeds = range(1 if method == "pam" else SEEDS)
    if library == "fastclust":
        fit = partial(fastclust.kmedoids.fit, X, k, method=method, metric=metric)
        return [fit(random_state=seed).medoids for seed in seeds]
    peer = contenders.require("kmedoids")
    fit = (
        partial(peer.fastpam1, init="build", max_iter=10_000) if method == "pam" else peer.fasterpam
    )
    matrix = partial(sklearn.metrics.pairwise_distances, X) if metric == "euclidean" else lambda: X
    return [fit(matrix(), k, random_state=seed).medoids for seed in seeds]


def time_medoids(contest, benchmark, table, name, X, k, method, library, given=False):
    data = fastclust.pairwise_distances(X) if given else X
    call = partial(medoids_by, library, method, k, metric="precomputed" if given else "euclidean")
    few = np.ascontiguousarray(data[: k + 600, : k + 600] if given else data[: k + 600])
    row = f"{method}: {name}, {len(X):,} x {X.shape[1]} {X.dtype}, k={k}"
    rounds = 2 if library == "fastclust" or len(X) < 3000 else 1
    found = contest(table, row, library, partial(call, data), rounds, partial(call, few))
    benchmark.extra_info.update(calls=len(found), inertia=np.mean([cost(X, m) for m in found]))


@pytest.mark.parametrize("library", ["fastclust", "kmedoids"])
@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[1])
@pytest.mark.parametrize("table", ["medoids", "medoids given"])
def bench_medoids(contest, benchmark, folder, table, job, library):
    method, file, n, dtype, k = job
    X, name = workloads.sampled(folder, file, n, dtype), file.split("/")[1]
    time_medoids(contest, benchmark, table, name, X, k, method, library, table != "medoids")


@pytest.mark.parametrize("library", ["fastclust", "kmedoids"])
@pytest.mark.parametrize("number", range(8))
def bench_medoid_shapes(contest, benchmark, request, number, library):
    rng = np.random.default_rng((request.config.option.seed, number))
    method = ("pam", "fasterpam")[number % 2]
    limits = np.log([[300, 1, 2], [5000 if method == "pam" else 10_000, 300, 100]])
    n, d, k = np.exp(rng.uniform(*limits)).round().astype(int).tolist()
    kind, dtype = workloads.KINDS[number % 3], ("float32", "float64")[number // 2 % 2]
    X = workloads.generate(kind, n, d, k, dtype)
    time_medoids(contest, benchmark, "medoid shapes", kind, X, k, method, library)


@pytest.mark.parametrize("library", ["fastclust", "onebatch"])
def bench_million_medoids(contest, benchmark, library):
    X = workloads.generate("clustered", 10**6, 16, 30, "float32")

    def call(X):
        if library == "fastclust":
            return fastclust.KMedoids(50, random_state=0).fit(X).medoid_indices_
        return contenders.require("onebatch").OneBatchPAM(50, random_state=0).fit(X).medoid_indices_

    row = "clustered, 1,000,000 x 16 float32, k=50"
    medoids = contest(
        "million medoids", row, library, partial(call, X), 1, partial(call, X[:40_000])
    )
    benchmark.extra_info["inertia"] = cost(X, medoids)
    if library == "fastclust":
        peak = peak_bytes(call, X)
        benchmark.extra_info["figure"] = f"{benchmark.stats['min']:.2f} s, {peak / 1e6:.0f} MB"


@pytest.mark.parametrize("method", ["fasterpam", "sample"])
@pytest.mark.parametrize("file", ["tabular/letter", "geo/mopsi_finland"])
def bench_sampled_medoids(contest, benchmark, folder, file, method):
    X = workloads.sampled(folder, file, None, "float64")
    call = partial(medoids_by, "fastclust", method, 50, metric="euclidean")
    row = f"{file.split('/')[1]}, {len(X):,} x {X.shape[1]}, k=50"
    found = contest("sampled medoids", row, method, partial(call, X), 1, partial(call, X[:1000]))
    mean = np.mean([cost(X, medoids) for medoids in found])
    benchmark.extra_info["figure"] = f"{mean:,.0f} in {benchmark.stats['min'] / SEEDS:.2f} s"


def known(folder, kind):
    for entry in json.loads((folder / "catalog.json").read_text(encoding="utf-8")):
        yield from (
            (folder / entry["file"], a) for a in entry["known_answers"] if a["kind"] == kind
        )


@pytest.mark.parametrize("refine", [False, True])
def bench_graph_optima(contest, benchmark, folder, refine):
    cases = []
    for path, answer in known(folder, "kmedoids_total_distance"):
        (i, j, lengths), n = np.load(path)["edges"].T.astype(int), int(np.load(path)["n"])
        D = shortest_path(coo_array((lengths, (i, j)), (n, n)).tocsr(), directed=False)
        cases += [(D, int(k), optimum) for k, optimum in answer["by_k"].items()]

    def gaps(cases):
        fit = partial(fastclust.kmedoids.fit, metric="precomputed", refine=refine, random_state=0)
        return np.array([fit(D, k).inertia / optimum - 1 for D, k, optimum in cases])

    column, call = "optima / worst gap / time for all", partial(gaps, cases)
    found = contest("graph optima", f"refine={refine}", column, call, 1, partial(gaps, cases[:1]))
    assert found.min() >= 0
    benchmark.extra_info["figure"] = (
        f"{np.sum(found == 0)} of {len(found)} / {found.max():.2%} / {benchmark.stats['min']:.1f} s"
    )


def bench_pam_of_r(contest, benchmark, folder):
    """The objectives of R's `pam`, after BUILD and after the swaps, must be ours."""

    def check():
        for path, answer in (answers := list(known(folder, "r_pam"))):
            is_table = path.suffix == ".csv"
            X = np.genfromtxt(path, delimiter=",")[1:, 1:] if is_table else np.load(path)["X"]
            costs = fastclust.kmedoids.fit(X, answer["k"], metric="nan_euclidean").history.cost
            expected = [answer["mean_distance_after_build"], answer["mean_distance_after_swap"]]
            assert costs[[0, -1]] / len(X) == pytest.approx(expected, abs=5e-6)
        return len(answers)

    count = contest("pam of r", "Ruspini and votes_repub", "reproduced", check, 1)
    benchmark.extra_info["figure"] = f"{count} of {count}"


@pytest.mark.parametrize("library", ["fastclust", "scikit-learn", "SciPy"])
@pytest.mark.parametrize(("n", "d", "dtype"), [(4000, 16, "float64"), (1000, 500, "float32")])
@pytest.mark.parametrize("metric", METRICS)
def bench_pairwise(contest, metric, n, d, dtype, library):
    X, params = workloads.generate("clustered", n, d, 30, dtype), {}
    if metric == "minkowski":
        X, params = X[: n // 2], {"p": 2.5}
    if metric == "nan_euclidean":
        X[X > 9] = np.nan
    X = {"haversine": X[:, :2] / 20, "jaccard": X > 0, "hamming": X.round()}.get(metric, X)
    if library == "SciPy" and metric in ("haversine", "nan_euclidean"):
        pytest.skip("SciPy lacks it")
    name = "cityblock" if metric == "manhattan" else metric
    call = {
        "fastclust": partial(fastclust.pairwise_distances, X, None, name),
        "scikit-learn": partial(sklearn.metrics.pairwise_distances, X, None, name),
        "SciPy": lambda **params: squareform(pdist(X, name, **params)),
    }[library]
    row = f"{metric}, {len(X):,} x {X.shape[1]} {X.dtype}"
    contest("pairwise", row, library, partial(call, **params), 1 if params else 3)

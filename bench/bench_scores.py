"""The silhouette, the other scores and `choose_k` beside scikit-learn's."""

import json
from functools import partial

import numpy as np
import pytest
import sklearn.cluster
import sklearn.metrics

import fastclust
from bench import workloads

MODULES = {"fastclust": fastclust.metrics, "scikit-learn": sklearn.metrics}
JOBS = [
    ("tabular/letter", None, "float64", 26),
    ("geo/geonames_cities", 40_000, "float64", 50),
    ("vectors/glove_100k", 30_000, "float32", 100),
]
SETS = ("sipu/s1", "sipu/s2", "sipu/a1", "sipu/r15", "sipu/d31", "fcps/hepta")


def describe(name, X, k=None):
    return f"{name.split('/')[-1]}, {len(X):,} x {X.shape[1]} {X.dtype}" + f", k={k}" * bool(k)


def time_score(contest, benchmark, table, row, library, name, X, k, **options):
    labels, score = (
        fastclust.kmeans.fit(X, k, random_state=0).labels,
        getattr(MODULES[library], name),
    )
    rounds = 3 if library == "fastclust" or len(X) < 4000 else 1
    warm_up = partial(score, X[:150], np.arange(len(X[:150])) % 3) if rounds == 1 else None
    value = contest(table, row, library, partial(score, X, labels, **options), rounds, warm_up)
    if "sample_size" not in options:
        benchmark.extra_info["inertia"] = abs(float(value))


@pytest.mark.parametrize("library", MODULES)
@pytest.mark.parametrize("job", JOBS, ids=str)
def bench_silhouette(contest, benchmark, folder, job, library):
    file, n, dtype, k = job
    X = workloads.sampled(folder, file, n, dtype)
    time_score(
        contest, benchmark, "silhouette", describe(file, X, k), library, "silhouette_score", X, k
    )


@pytest.mark.parametrize("library", MODULES)
@pytest.mark.parametrize("number", range(12))
def bench_silhouette_shapes(contest, benchmark, request, number, library):
    rng = np.random.default_rng((request.config.option.seed, number))
    n, d, k = (
        round(each)
        for each in np.exp(rng.uniform(np.log([1000, 1, 2]), np.log([20_000, 100, 100])))
    )
    kind = workloads.KINDS[number % 3]
    X = workloads.generate(kind, n, d, k, ("float32", "float64")[number % 2])
    time_score(
        contest,
        benchmark,
        "silhouette shapes",
        describe(kind, X, k),
        library,
        "silhouette_score",
        X,
        k,
    )


@pytest.mark.parametrize("library", MODULES)
@pytest.mark.parametrize(
    ("name", "n", "d", "options"),
    [
        ("silhouette_score", 150, 4, {}),
        ("silhouette_score", 5000, 500, {}),
        *(("silhouette_score", 8000, 16, {"metric": m}) for m in ("cosine", "manhattan")),
        ("silhouette_score", 10**6, 16, {"sample_size": 10_000}),
        *(
            (name, n, 16, {})
            for name in ("calinski_harabasz_score", "davies_bouldin_score")
            for n in (150, 10**6)
        ),
    ],
    ids=str,
)
def bench_scores(contest, benchmark, name, n, d, options, library):
    X, given = workloads.generate("clustered", n, d, 10, "float64"), map(str, options.values())
    row = describe(" ".join([name, *given]), X, 10)
    time_score(contest, benchmark, "scores", row, library, name, X, 10, **options)


@pytest.mark.parametrize("library", MODULES)
@pytest.mark.parametrize("n", [150, 10**6])
def bench_scores_rand(contest, n, library):
    score = partial(
        MODULES[library].adjusted_rand_score, *np.random.default_rng(0).integers(10, size=(2, n))
    )
    contest("scores", f"adjusted_rand_score, {n:,} rows", library, score, 3)


def usual_loop(X, ks, sample_size):
    for k in ks:
        labels = sklearn.cluster.KMeans(k, random_state=0).fit(X).labels_
        sklearn.metrics.silhouette_score(X, labels, sample_size=sample_size, random_state=0)
        sklearn.metrics.calinski_harabasz_score(X, labels)


@pytest.mark.filterwarnings("ignore:.*largest k")
@pytest.mark.parametrize("library", MODULES)
@pytest.mark.parametrize("file", ["fcps/hepta", "sipu/s1", "tabular/pendigits", "retina"])
def bench_choose_k(contest, folder, file, library):
    X = (
        workloads.standard(folder)[0].load()
        if file == "retina"
        else workloads.sampled(folder, file, None, "float64")
    )
    size = 5000 if len(X) > 20_000 else None
    choose = partial(fastclust.choose_k, random_state=0) if library == "fastclust" else usual_loop
    call, rounds = partial(choose, X, range(2, 21), sample_size=size), 1 + 2 * (len(X) < 1000)
    contest(
        "choose k",
        describe(file, X),
        library,
        call,
        rounds,
        partial(choose, X, [2, 20], sample_size=100),
    )


@pytest.mark.parametrize("file", SETS)
def bench_choose_true_k(contest, benchmark, folder, file):
    stored = np.load(folder / f"{file}.npz")
    choose = partial(fastclust.choose_k, stored["X"], random_state=0)
    choice = contest("true k", file.split("/")[1], "best k, true k", choose, 1)
    benchmark.extra_info["figure"] = f"{choice.best_k}, {len(set(stored['labels']))}"


def bench_silhouettes_of_r(contest, benchmark, folder):
    answers = [
        (folder / entry["file"], answer)
        for entry in json.loads((folder / "catalog.json").read_text(encoding="utf-8"))
        for answer in entry.get("known_answers", ())
        if "silhouette" in answer
    ]

    def check():
        for path, answer in answers:
            X = (
                np.genfromtxt(path, delimiter=",")[1:, 1:]
                if path.suffix == ".csv"
                else np.load(path)["X"]
            )
            found = fastclust.metrics.silhouette(X, answer["labels"], metric="nan_euclidean")
            expected = [answer["silhouette"], *answer["silhouette_per_cluster"]]
            assert [found.score, *found.cluster_scores] == pytest.approx(expected, abs=5e-7)

    contest("silhouettes of r", "Ruspini and votes_repub", "reproduced", check, 1)
    benchmark.extra_info["figure"] = f"{len(answers)} of {len(answers)}"

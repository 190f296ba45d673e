"""Each family's first run, its memory, and its time on ten times the rows."""

from functools import partial

import numpy as np
import pytest

import fastclust as fc
from bench import workloads
from bench.measures import best_time, peak_bytes, python

K = 10
LINEAR, QUADRATIC = 2_000_000, 20_000  # rows
JOBS = {
    "KMeans": (LINEAR, lambda X: fc.KMeans(K, random_state=0).fit(X)),
    "MiniBatchKMeans": (LINEAR, lambda X: fc.MiniBatchKMeans(K, random_state=0).fit(X)),
    "KMedoids, sample": (LINEAR, lambda X: fc.KMedoids(K, random_state=0).fit(X)),
    "GaussianMixture": (LINEAR, lambda X: fc.GaussianMixture(K, random_state=0).fit(X)),
    "DBSCAN": (LINEAR, lambda X: fc.DBSCAN(1.5).fit(X)),
    "KMedoids, fasterpam (quadratic)": (
        QUADRATIC,
        lambda X: fc.KMedoids(K, method="fasterpam", random_state=0).fit(X),
    ),
    "silhouette (quadratic)": (
        QUADRATIC,
        lambda X: fc.metrics.silhouette_score(X, np.arange(len(X)) % K),
    ),
}
FIRST_RUN = """
import sys, timeit
from fastclust import DBSCAN, GaussianMixture, KMeans, KMedoids, MiniBatchKMeans, metrics
from bench.bench_families import JOBS, rows
n, job = JOBS[sys.argv[1]]
X = rows(n // 10)
first, second = timeit.repeat(lambda: job(X), number=1, repeat=2)
print(first - second)
"""


def rows(n):
    return workloads.generate("clustered", n, 6, K, "float32")


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("column", ["compiling", "time", "extra memory"])
def bench_family(contest, benchmark, tmp_path, name, column):
    n, job = JOBS[name]
    row = f"{name}, {n // 10:,} and {n:,} rows"
    small, large = (partial(job, rows(size)) for size in (n // 10, n))
    if column == "compiling":
        first = partial(python, FIRST_RUN, name, NUMBA_CACHE_DIR=str(tmp_path))
        figure = f"{float(contest('families', row, column, first, 1, int)):.1f} s"
    elif column == "time":
        contest("families", row, column, large, 2)
        figure = f"{1e3 * best_time(small):,.1f} and {1e3 * benchmark.stats['min']:,.0f} ms"
    else:
        contest("families", row, column, small, 1)
        figure = f"{peak_bytes(small) / 1e6:,.1f} and {peak_bytes(large) / 1e6:,.0f} MB"
    benchmark.extra_info["figure"] = figure

"""Start-up, memory, and how time grows with rows and shrinks with threads."""

from functools import partial

import pytest
from threadpoolctl import threadpool_limits

from bench import contenders
from bench.bench_fits import describe
from bench.measures import best_time, peak_bytes, python
from fastclust import KMeans

FIRST_FIT = """
import sys, time, numpy
from fastclust import KMeans
n, d, k = map(int, sys.argv[1:])
X = numpy.random.default_rng(0).normal(size=(n, d))
times = []
for _ in range(2):
    began = time.perf_counter()
    KMeans(k, random_state=0).fit(X)
    times.append(time.perf_counter() - began)
print(times[0] - times[1])
"""


@pytest.mark.parametrize("module", ["numba", "fastclust"])
def bench_import(contest, module):
    contest("import", "a new process", f"import {module}", partial(python, f"import {module}"), 7)


@pytest.mark.parametrize("state", ["compiling", "loading"])
@pytest.mark.parametrize("size", [(150, 4, 3), (20_000, 2, 30), (5000, 16, 20), (5000, 100, 50)])
def bench_first_fit(contest, benchmark, tmp_path, size, state):
    fit = partial(python, FIRST_FIT, *size, NUMBA_CACHE_DIR=str(tmp_path))
    row = "{:,} x {}, k={}".format(*size)
    seconds = contest("first fit", row, state, fit, 1, fit if state == "loading" else int)
    benchmark.extra_info["figure"] = f"{float(seconds):.2f} s"


def bench_memory(contest, benchmark, workload):
    X = workload.load()
    fit = partial(KMeans(workload.k, random_state=0).fit, X)
    contest("scaling", describe(workload), "extra memory / allowance", fit, 1)
    peak = peak_bytes(fit)
    benchmark.extra_info["figure"] = (
        f"{peak / 1e6:.0f} / {(X.nbytes + 32 * len(X)) / 1e6 + 100:.0f} MB"
    )


def bench_threads(contest, benchmark, workload):
    fit = partial(contenders.lloyd, "fastclust", workload.load(), workload.start())
    with threadpool_limits(2):
        contest("scaling", describe(workload), "two threads over one", fit, 3)
    with threadpool_limits(1):
        benchmark.extra_info["figure"] = f"{best_time(fit) / benchmark.stats['min']:.2f}x"


def bench_rows(contest, benchmark, workload):
    X, start = workload.load(), workload.start()
    fit_tenth = partial(contenders.lloyd, "fastclust", X[::10].copy(), start)
    fit = partial(contenders.lloyd, "fastclust", X, start)
    model = contest(
        "scaling", describe(workload), "iteration time over a tenth of the rows'", fit, 3
    )[1]
    tenth = best_time(fit_tenth) / fit_tenth()[1].n_iter_
    benchmark.extra_info["figure"] = f"{benchmark.stats['min'] / model.n_iter_ / tenth:.1f}x"

"""Rows in a mapped file and on Dask's workers, and the command line."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import fastclust
from bench import contenders
from bench.measures import peak_bytes

ROWS, COLUMNS, K, ITERATIONS = 20_000_000, 16, 64, 30
MAPPED = {
    "KMeans": {},
    "MiniBatchKMeans": {},
    "GaussianMixture": {"covariance_type": "diag"},
    "KMedoids": {"method": "sample"},
}
SCRIPT = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

source, target = sys.argv[1:]
is_csv = source.endswith(".csv")
table = pd.read_csv(source) if is_csv else pd.read_parquet(source)
X = table.select_dtypes("number").drop(columns="id").dropna()
scaled = StandardScaler().fit_transform(X)
table.loc[X.index, "cluster"] = KMeans(8, random_state=0).fit_predict(scaled)
table.to_csv(target, index=False) if is_csv else table.to_parquet(target)
"""


def block(n, d, k, seed):
    """Overlapping clusters around the same k centres for any seed."""
    centers, rng = np.random.default_rng(0).normal(size=(k, d)), np.random.default_rng(seed + 1)
    return (
        rng.standard_normal((n, d), np.float32)
        + 1.5 * centers.astype("f4")[rng.integers(k, size=n)]
    )


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    path, height = tmp_path_factory.mktemp("mapped") / "rows.npy", 250_000
    file = np.lib.format.open_memmap(path, "w+", np.float32, (125 * height, 64))
    for number in range(125):
        file[number * height : (number + 1) * height] = block(height, 64, 16, number)
    file.flush()
    yield np.load(path, mmap_mode="r")
    path.unlink()


@pytest.mark.parametrize("name", MAPPED)
def bench_mapped(contest, benchmark, mapped, name):
    model = getattr(fastclust, name)(16, random_state=0, **MAPPED[name])

    peak = partial(peak_bytes, model.fit, mapped)
    size = contest(
        "mapped",
        name,
        "time, and peak allocation",
        peak,
        1,
        partial(model.fit, np.array(mapped[:100_000])),
    )
    seconds = benchmark.stats.stats.min
    benchmark.extra_info["figure"] = (
        f"{seconds:.0f} s, {size / 1e6:.0f} MB ({size / len(mapped):.0f} bytes a row)"
    )


@pytest.fixture(scope="module")
def spread():
    """The rows in twenty partitions, held by two workers of one thread each."""
    dask, distributed = contenders.require("dask"), contenders.require("distributed")
    array, height = contenders.require("dask.array"), ROWS // 20
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None}
    with distributed.Client(n_workers=2, threads_per_worker=1, **options):
        parts = (dask.delayed(block)(height, COLUMNS, K, number) for number in range(20))
        X = array.concatenate([array.from_delayed(each, (height, COLUMNS), "f4") for each in parts])
        distributed.wait(X := X.persist())
        yield X


@pytest.mark.parametrize("library", ["fastclust on Dask", "fastclust in memory", "dask-ml"])
def bench_dask(contest, benchmark, spread, library):
    start, X = (
        block(K, COLUMNS, K, 99),
        spread.compute() if library == "fastclust in memory" else spread,
    )
    kind = (
        contenders.require("dask_ml.cluster").KMeans if library == "dask-ml" else fastclust.KMeans
    )
    iterations = 3 if library == "dask-ml" else ITERATIONS
    model, brief = (kind(K, init=start, tol=0, max_iter=count) for count in (iterations, 1))
    row = f"{ROWS:,} x {COLUMNS} float32, k={K}"
    contest(
        "dask",
        row,
        library,
        partial(model.fit, X),
        1 if library == "dask-ml" else 2,
        partial(brief.fit, X[:100_000]),
    )
    benchmark.extra_info["calls"] = model.n_iter_


@pytest.mark.parametrize("library", ["fastclust", "pandas and scikit-learn"])
@pytest.mark.parametrize(
    ("n", "suffix"), [(300, "csv"), (1_000_000, "csv"), (5_000_000, "parquet")]
)
def bench_command(contest, tmp_path, n, suffix, library):
    rng = np.random.default_rng(0)
    X = (block(n, 8, 8, 0).astype(float) * rng.uniform(1, 100, 8)).round(2)
    table = pd.DataFrame(X).add_prefix("x").assign(region=rng.choice(["north", "south"], n))
    source, target = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    getattr(table.reset_index(names="id"), f"to_{suffix}")(source, index=False)
    ours = ["-m", "fastclust", "kmeans", source, "-k", "8", "-o", target]
    command = [
        sys.executable,
        *(ours if library == "fastclust" else ["-c", SCRIPT, source, target]),
    ]
    call = partial(subprocess.run, command, check=True, capture_output=True)
    contest("command", f"{n:,} rows of {suffix}", library, call, 2)

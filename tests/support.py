"""Inputs and comparisons that several test files share."""

import os
import subprocess
import sys
import textwrap
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from fastclust import kmeans, reference
from fastclust.kmeans.assigner import ALGORITHMS

ROOT = Path(__file__).parents[1]
FILTERS = [name for name in ALGORITHMS if name not in ("auto", "elkan")]
DTYPES = [np.float64, np.float32, np.float16, np.uint8]


def column(*values):
    return [[value] for value in values]


def blobs(dtype=np.float64):
    """Three unit-variance groups of 100 points, 10 apart, and their labels."""
    truth = np.repeat([0, 1, 2], 100)
    corners = np.array([[0, 0], [10, 0], [5, 8.66]])
    return (corners[truth] + np.random.default_rng(0).normal(size=(300, 2))).astype(dtype), truth


def clustered(n, d, k, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    return (2 * rng.normal(size=(k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))).astype(
        dtype
    )


def same_clusters(labels, other):
    return len(set(zip(labels, other, strict=True))) == len(set(labels)) == len(set(other))


def quiet_fit(*args, **kwargs):
    with warnings.catch_warnings(action="ignore", category=kmeans.ConvergenceWarning):
        return kmeans.fit(*args, **kwargs)


def assert_same_bits(result, other):
    for name in ("labels", "centers", "inertia", "n_iter", "stop_reason", "run_inertias"):
        np.testing.assert_array_equal(getattr(result, name), getattr(other, name), err_msg=name)
    for name in ("inertia", "counts", "moved", "shift"):
        np.testing.assert_array_equal(
            getattr(result.history, name), getattr(other.history, name), err_msg=name
        )
    assert result.history.repairs == other.history.repairs
    assert result.refinements == other.refinements


def center_dtype(X):
    return "float32" if X.dtype in (np.float32, np.float16) else "float64"


def assert_equals_reference(problem, algorithms, form=np.asarray, **options):
    X, start, weights = problem.X, problem.start, problem.weights
    expected = reference.kmeans(
        X.tolist(),
        start.tolist(),
        sample_weight=None if weights is None else weights.tolist(),
        dtype=center_dtype(X),
        **options,
    )
    for algorithm in algorithms:
        result = quiet_fit(
            form(X), len(start), init=start, sample_weight=weights, algorithm=algorithm, **options
        )
        assert result.labels.tolist() == expected.labels
        assert result.centers.tolist() == expected.centers
        assert result.centers.dtype == center_dtype(X)
        assert (result.n_iter, result.converged) == (expected.n_iter, expected.converged)
        assert result.inertia == expected.inertia or form is not np.asarray
        assert [
            (r.iteration, r.label, r.donor_row) for r in result.history.repairs
        ] == expected.repairs
        # Rounding a direction to float32 can raise the reference's inertia. Ours never rises.
        may_rise = options.get("metric") == "cosine" and center_dtype(X) == "float32"
        rises = np.diff(expected.inertias).clip(0).sum() * may_rise
        np.testing.assert_allclose(result.history.inertia, expected.inertias, 1e-12, 2 * rises)


def run_python(*arguments, **environment):
    """What a fresh interpreter prints. It must succeed."""
    done = subprocess.run(
        [sys.executable, *map(textwrap.dedent, arguments)],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@dataclass
class Problem:
    X: np.ndarray
    start: np.ndarray
    weights: np.ndarray | None


def _values(kind, rng, n, d):
    normal = rng.normal(size=(n, d))
    grid = rng.integers(0, 4, size=(n, d)).astype(float)
    groups = rng.integers(5, size=n)
    return {
        "normal": normal,
        "clusters": normal + 8 * rng.normal(size=(5, d))[groups],
        "ties": grid,
        "near-ties": grid + normal * 10.0 ** rng.integers(-16, -5),
        "duplicates": rng.normal(size=(5, d))[groups],
        "heavy tails": rng.standard_cauchy(size=(n, d)),
        "far groups": normal + 10.0 ** rng.integers(2, 9) * (groups[:, None] % 2),
        "outlier": np.vstack([normal[1:], normal[:1] * 1e22]),
        "mixed scales": normal * 10.0 ** rng.integers(-12, 8, size=d),
    }[kind]


KINDS = [
    "normal",
    "clusters",
    "ties",
    "near-ties",
    "duplicates",
    "heavy tails",
    "far groups",
    "outlier",
    "mixed scales",
]
# Both sides of each size that kernels work in: 4 pairs or centres, 8 columns, 16 or 64 lanes.
EDGES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129]


@st.composite
def problems(draw, rows=(*EDGES, 255, 256, 257), most_work=60_000, dtypes=DTYPES):
    """Hard inputs with n * d * k at most about `most_work`."""
    n, d = draw(st.sampled_from(rows)), draw(st.sampled_from(EDGES))
    k = draw(st.sampled_from([k for k in EDGES if k <= min(n, max(most_work / (n * d), 2))]))
    dtype, rng = draw(st.sampled_from(dtypes)), np.random.default_rng(draw(st.integers(0, 2**32)))
    X = _values(draw(st.sampled_from(KINDS)), rng, n, d)
    if dtype == np.uint8:
        X = np.rint(16 * X).clip(-128, 127) + 128
    else:
        extreme = {np.float64: 1e100, np.float32: 1e12, np.float16: 100}[dtype]
        X = X + draw(st.sampled_from([0, 0, 1e3, 1e6, 1.7e9] if dtype != np.float16 else [0, 100]))
        limit = float(np.finfo(dtype).max) / 4
        X = (X * draw(st.sampled_from([1, 1, extreme, 1 / extreme]))).clip(-limit, limit)
    X = X.astype(dtype)
    weights = {
        "none": None,
        "counts": rng.integers(0, 4, n).astype(float),
        "equal": np.full(n, 0.1),
        "spread": rng.lognormal(sigma=6, size=n),
    }[draw(st.sampled_from(["none", "none", "counts", "equal", "spread"]))]
    if weights is not None and np.count_nonzero(weights) < k:
        weights += 1
    start = X[rng.choice(n, k, replace=draw(st.booleans()))].astype(float)
    if draw(st.booleans()):
        start = (start + X[rng.integers(n, size=k)]) / 2
    return Problem(X, start, weights)


NUMERIC_METRICS = [
    *((name, {}) for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine")),
    *((name, {}) for name in ("correlation", "hamming", "jaccard", "haversine", "nan_euclidean")),
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 1.3}),
    ("gower", {}),
]


def rows_for(metric, n, d):
    """Rows that suit the metric, with the first repeated."""
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, d))
    if metric in ("hamming", "jaccard"):
        X = np.rint(X)
    if metric in ("nan_euclidean", "gower"):
        X[:, 1:][rng.random((n, d - 1)) < 0.2] = np.nan
    X[-1] = X[0]
    return np.arctan(X[:, :2]) * [1, 2] if metric == "haversine" else X

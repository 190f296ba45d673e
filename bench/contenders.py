"""How each library is asked for the same work, and the one judge of their results."""

from functools import cache
from importlib import import_module

import numpy as np
import pytest

import fastclust
from bench import older_python

ITERATIONS = 30
_ESTIMATORS = {
    "fastclust": "fastclust",
    "scikit-learn": "sklearn.cluster",
    "intelex": "sklearnex.cluster",
}
ESTIMATOR_LIBRARIES = tuple(_ESTIMATORS)
LLOYD_LIBRARIES = (
    "fastclust",
    "fastclust unpruned",
    "scikit-learn",
    "intelex",
    "faiss",
    "SuperKMeans",
)


def require(module: str):
    try:
        return import_module(module)
    except ImportError:
        pytest.skip(f"{module} is not installed")


@cache
def superkmeans() -> older_python.SuperKMeans | None:
    return older_python.SuperKMeans() if older_python.INSTALLED.exists() else None


def estimator(library: str, name: str = "KMeans"):
    return getattr(require(_ESTIMATORS[library]), name)


def lloyd(library: str, X: np.ndarray, start: np.ndarray, iterations: int = ITERATIONS, **options):
    """Centres after 30 iterations from `start`, and the fitted estimator if there is one."""
    (k, d), every_row = start.shape, len(X)
    if library == "faiss":
        model = require("faiss").Kmeans(
            d,
            k,
            niter=iterations,
            min_points_per_centroid=1,
            max_points_per_centroid=every_row,
            **options,
        )
        model.train(X.astype(np.float32, copy=False), init_centroids=start.astype(np.float32))
        return model.centroids, None
    if library == "SuperKMeans":  # It takes no start, so it draws its own.
        if d < 128:
            pytest.skip("SuperKMeans is for 128 columns or more")
        peer = superkmeans() or pytest.skip("superkmeans is not installed")
        return peer.train(X, k, iterations), None
    library, _, unpruned = library.partition(" ")
    options |= {"algorithm": "lloyd"} if unpruned else {}
    model = estimator(library)(k, init=start, tol=0, max_iter=iterations, **options).fit(X)
    return model.cluster_centers_, model


def inertia(X: np.ndarray, centers: np.ndarray, metric: str = "euclidean") -> float:
    """Of these centres, in float64, with every row at its nearest."""
    return float(fastclust.kmeans.assign(X, centers, metric=metric).squared_distances.sum())

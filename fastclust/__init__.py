"""Fast clustering whose answers equal those of a pure-Python reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import fastclust.runtime.threads  # noqa: F401 (so that threadpoolctl knows the pool from the start)
from fastclust.version import __version__ as __version__

if TYPE_CHECKING:
    from fastclust import density, kmeans, kmedoids, metrics, mixture, plot, reference
    from fastclust.analysis.choice import choose_k
    from fastclust.analysis.matching import match_labels
    from fastclust.analysis.profiles import profile
    from fastclust.analysis.reruns import stability
    from fastclust.estimators.dbscan import DBSCAN
    from fastclust.estimators.kmeans import KMeans
    from fastclust.estimators.kmedoids import KMedoids
    from fastclust.estimators.minibatch import MiniBatchKMeans
    from fastclust.estimators.mixture import GaussianMixture
    from fastclust.geometry.dissimilarity.names import pairwise_distances
    from fastclust.storage.files import load, save
    from fastclust.storage.records import record
    from fastclust.storage.replays import replay

__all__ = [
    "DBSCAN",
    "GaussianMixture",
    "KMeans",
    "KMedoids",
    "MiniBatchKMeans",
    "choose_k",
    "density",
    "kmeans",
    "kmedoids",
    "load",
    "match_labels",
    "metrics",
    "mixture",
    "pairwise_distances",
    "plot",
    "profile",
    "record",
    "reference",
    "replay",
    "save",
    "stability",
]

# Everything loads on first use; the estimators bring scikit-learn with them.
_HOMES = {
    "DBSCAN": "estimators.dbscan",
    "GaussianMixture": "estimators.mixture",
    "KMeans": "estimators.kmeans",
    "KMedoids": "estimators.kmedoids",
    "MiniBatchKMeans": "estimators.minibatch",
    "choose_k": "analysis.choice",
    "match_labels": "analysis.matching",
    "profile": "analysis.profiles",
    "stability": "analysis.reruns",
    "load": "storage.files",
    "save": "storage.files",
    "record": "storage.records",
    "replay": "storage.replays",
    "pairwise_distances": "geometry.dissimilarity.names",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fastclust' has no attribute {name!r}")
    if name not in _HOMES:
        return import_module(f"fastclust.{name}")
    globals()[name] = getattr(import_module(f"fastclust.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

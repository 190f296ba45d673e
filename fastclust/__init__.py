"""Fast clustering whose answers equal those of a pure-Python reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastclust import kmeans, reference

if TYPE_CHECKING:
    from fastclust.estimators.kmeans import KMeans

__version__ = "0.1.0"
__all__ = ["KMeans", "kmeans", "reference"]

# Estimators import scikit-learn, so they load on first use.
_ESTIMATORS = {"KMeans": "kmeans"}


def __getattr__(name: str) -> Any:
    if name not in _ESTIMATORS:
        raise AttributeError(f"module 'fastclust' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastclust.estimators.{_ESTIMATORS[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

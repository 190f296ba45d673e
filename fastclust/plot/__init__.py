"""Figures of a clustering. Each function draws on `ax`, or on new axes, and returns them."""

try:
    import matplotlib  # noqa: F401
except ImportError:
    raise ImportError(
        "Plots need matplotlib. Install it with: pip install 'fastclust[plot]'"
    ) from None

from fastclust.plot.by_cluster import profile, silhouette
from fastclust.plot.curves import convergence, elbow, k_distances
from fastclust.plot.maps import clusters, trajectories

__all__ = [
    "clusters",
    "convergence",
    "elbow",
    "k_distances",
    "profile",
    "silhouette",
    "trajectories",
]

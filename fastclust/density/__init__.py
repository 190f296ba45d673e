"""DBSCAN, as functions that do not import scikit-learn."""

from fastclust.density.functions import Result, dbscan, k_distances, knee, suggest_eps

__all__ = ["Result", "dbscan", "k_distances", "knee", "suggest_eps"]

"""The definitions: each algorithm in plain Python, lists in and lists out.

The fast code must give these answers. Nothing here imports it, NumPy or Numba.
"""

from fastclust.reference.density import dbscan
from fastclust.reference.dissimilarity import dissimilarities
from fastclust.reference.geometry import squared_distance
from fastclust.reference.lloyd import Result, assign, kmeans, update
from fastclust.reference.medoids import alternate, pam
from fastclust.reference.mixture import em
from fastclust.reference.seeding import plusplus
from fastclust.reference.separation import silhouette
from fastclust.reference.stream import minibatch

__all__ = [
    "Result",
    "alternate",
    "assign",
    "dbscan",
    "dissimilarities",
    "em",
    "kmeans",
    "minibatch",
    "pam",
    "plusplus",
    "silhouette",
    "squared_distance",
    "update",
]

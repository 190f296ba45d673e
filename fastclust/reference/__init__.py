"""The definitions: each algorithm in plain Python, lists in and lists out.

The fast code must give these answers. Nothing here imports it, NumPy or Numba.
"""

from fastclust.reference.geometry import squared_distance
from fastclust.reference.lloyd import Result, assign, kmeans, update
from fastclust.reference.seeding import plusplus
from fastclust.reference.stream import minibatch

__all__ = ["Result", "assign", "kmeans", "minibatch", "plusplus", "squared_distance", "update"]

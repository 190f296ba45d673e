"""The definitions: each algorithm in plain Python, lists in and lists out.

The fast code must give these answers. Nothing here imports it, NumPy or Numba.
"""

from fastclust.reference.lloyd import Result, assign, kmeans, squared_distance, update
from fastclust.reference.seeding import plusplus

__all__ = ["Result", "assign", "kmeans", "plusplus", "squared_distance", "update"]

"""k-means as functions: arrays in, frozen results out, and no import of scikit-learn."""

from fastclust.kmeans.functions import ConvergenceWarning, assign, fit, plusplus, update
from fastclust.kmeans.history import History, Iteration, Repair
from fastclust.kmeans.result import Result

__all__ = [
    "ConvergenceWarning",
    "History",
    "Iteration",
    "Repair",
    "Result",
    "assign",
    "fit",
    "plusplus",
    "update",
]

"""k-means as functions: arrays in, frozen results out, and no import of scikit-learn."""

from fastclust.kmeans.functions import assign, fit, plusplus, update
from fastclust.kmeans.history import History, Iteration, Refinement, Repair
from fastclust.kmeans.minibatch.log import BatchHistory
from fastclust.kmeans.result import Result
from fastclust.runtime.outcome import ConvergenceWarning

__all__ = [
    "BatchHistory",
    "ConvergenceWarning",
    "History",
    "Iteration",
    "Refinement",
    "Repair",
    "Result",
    "assign",
    "fit",
    "plusplus",
    "update",
]

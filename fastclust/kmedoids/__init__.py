"""k-medoids on any dissimilarity, as functions that do not import scikit-learn."""

from fastclust.kmedoids.functions import fit, swap_costs
from fastclust.kmedoids.result import History, Iteration, Result
from fastclust.runtime.outcome import ConvergenceWarning

__all__ = ["ConvergenceWarning", "History", "Iteration", "Result", "fit", "swap_costs"]

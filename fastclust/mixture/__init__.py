"""Gaussian mixtures by EM, as functions that do not import scikit-learn."""

from fastclust.mixture.functions import fit
from fastclust.mixture.result import Collapse, History, Iteration, Result
from fastclust.runtime.outcome import ConvergenceWarning

__all__ = ["Collapse", "ConvergenceWarning", "History", "Iteration", "Result", "fit"]

"""How any iterative fit can end short of its goal."""

from collections.abc import Callable

import numpy as np

from fastclust.runtime.arrays import Array


class ConvergenceWarning(UserWarning):
    """A fit ended without k converged clusters. Estimators use scikit-learn's class instead."""


def says_stop[Step](callback: Callable[[Step], object], step: Step) -> bool:
    """Only `True` does, and not whatever else a logging function may return."""
    answer = callback(step)
    return answer is True or answer is np.True_


def too_few_clusters(counts: Array) -> str | None:
    """The warning for clusters that stay empty after repair."""
    found = np.count_nonzero(counts)
    if found == len(counts):
        return None
    return (
        f"Number of distinct clusters ({found}) found smaller than n_clusters ({len(counts)}): "
        f"X has only {found} distinct rows, and the rest are duplicates. Ask for fewer clusters."
    )

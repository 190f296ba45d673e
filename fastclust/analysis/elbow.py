"""Where an objective stops falling fast."""

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Doubles

_SHORT = 5


def drops(ks: ArrayLike, objectives: ArrayLike) -> Doubles:
    """The fall for each added cluster, from the k before. The first is NaN.

    >>> drops([2, 3, 4, 10], [100, 55, 43, 31]).tolist()
    [nan, 45.0, 12.0, 2.0]
    """
    return np.concatenate([[np.nan], (0 - np.diff(objectives)) / np.diff(ks)])


def elbow(ks: ArrayLike, objectives: ArrayLike) -> int | None:
    """The k whose drop is the most times the largest later one, if that is at least twice.

    >>> elbow([1, 2, 3, 4], [77.5, 4, 2.5, 1])
    2
    """
    if len(exact := np.flatnonzero(np.equal(objectives, 0))):
        return int(np.asarray(ks)[exact[0]])
    falls = drops(ks, objectives)[1:]
    later = np.maximum.accumulate(np.abs(falls[::-1]))[::-1][1:]
    ratios = falls[:-1] / np.maximum(later, 1e-3 * np.abs(falls).max(initial=0) or 1)
    if len(ratios) > _SHORT:  # A last step can gain next to nothing by chance.
        ratios = ratios[:-1]
    return int(np.asarray(ks)[1 + ratios.argmax()]) if (ratios >= 2).any() else None

"""How far two labellings of the same rows agree."""

import numpy as np
from numpy.typing import ArrayLike

from fastclust.metrics.groups import Groups, as_label_array
from fastclust.runtime.arrays import Array


def overlaps(first: Groups, second: Groups) -> tuple[Array, Array, Array]:
    """The pairs of groups that share rows, as two arrays of codes, and how many they share."""
    pairs = np.multiply(first.codes, second.k, dtype=np.int64)
    pairs += second.codes
    if first.k * second.k <= 4 * first.n:
        counts = np.bincount(pairs)
        [cells] = counts.nonzero()
        counts = counts[cells]
    else:
        cells, counts = np.unique(pairs, return_counts=True)
    return cells // second.k, cells % second.k, counts


def _pairs_within(sizes: Array) -> int:
    return int((sizes * (sizes - 1)).sum()) // 2


def adjusted_rand(first: Groups, second: Groups) -> float:
    """In whole numbers until the last division (Hubert and Arabie 1985)."""
    if first.n < 2:
        return 1.0
    a, b, both = map(_pairs_within, (first.sizes, second.sizes, overlaps(first, second)[2]))
    pairs = first.n * (first.n - 1) // 2
    return 1.0 if a == b == both else 2 * (both * pairs - a * b) / ((a + b) * pairs - 2 * a * b)


def adjusted_rand_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """1 for the same clusters under any names, and about 0 for unrelated ones.

    >>> adjusted_rand_score([0, 0, 1, 1], ["b", "b", "a", "a"])
    1.0
    """
    first = as_label_array(labels_true, "labels_true")
    second = as_label_array(labels_pred, "labels_pred", len(first))
    return adjusted_rand(Groups(first), Groups(second))

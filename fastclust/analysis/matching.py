"""Renumbering one labelling to agree with another."""

import numpy as np
from numpy.typing import ArrayLike

from fastclust.metrics.agreement import overlaps
from fastclust.metrics.groups import NOISE, Groups, as_label_array, is_noise
from fastclust.runtime.arrays import Array


def _best_matching(rows: Array, columns: Array, counts: Array) -> tuple[Array, Array]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    names, codes = np.unique(rows, return_inverse=True)
    # Every row may take a spare column of its own instead, so a full matching exists.
    spares, width = np.arange(len(names)), columns.max() + 1
    cells = np.array([np.r_[codes, spares], np.r_[columns, width + spares]], np.int32)
    graph = csr_array((np.r_[counts + 1.0, np.ones(len(names))], cells))
    chosen = min_weight_full_bipartite_matching(graph, maximize=True)[1]
    return names[chosen < width], chosen[chosen < width]


def partners(groups: Groups, targets: Groups) -> Array:
    """For each group, the code of its own target, so that the most rows agree; or -1 for none."""
    rows, columns, counts = overlaps(groups, targets)
    is_real = ~is_noise(groups.names)[rows] & ~is_noise(targets.names)[columns]
    # An overlap above all others of its group and target together is in every best matching.
    is_sure = is_real & (3 * counts > groups.sizes[rows] + targets.sizes[columns])
    chosen = np.full(groups.k, -1)
    chosen[rows[is_sure]] = columns[is_sure]
    is_open = is_real & (chosen[rows] < 0) & ~np.isin(columns, columns[is_sure])
    if is_open.any():
        matched, theirs = _best_matching(rows[is_open], columns[is_open], counts[is_open])
        chosen[matched] = theirs
    return chosen


def renamed(groups: Groups, targets: Groups) -> Array:
    """The new name of each group."""
    chosen, is_cluster = partners(groups, targets), ~is_noise(groups.names)
    names = targets.names.astype(np.int64)[chosen]
    left = np.flatnonzero((chosen < 0) & is_cluster)
    unused = np.setdiff1d(targets.names, [NOISE, *names[chosen >= 0]])
    fresh = max(int(targets.names.max()), NOISE) + 1 + np.arange(len(left))
    names[left], names[~is_cluster] = np.r_[unused, fresh][: len(left)], NOISE
    return names


def match_labels(labels: ArrayLike, to: ArrayLike) -> Array:
    """`labels` renumbered to equal `to` in as many rows as they can.

    No two clusters are merged: those left over get new numbers. -1 is noise, and stays so.

    >>> match_labels([2, 2, 0, 0, 1, -1], to=[0, 0, 1, 1, 1, 1]).tolist()
    [0, 0, 1, 1, 2, -1]
    """
    own = as_label_array(labels)
    groups, targets = Groups(own), Groups(as_label_array(to, "to", len(own)))
    if not len(own):
        return np.empty(0, np.int64)
    if targets.names.dtype.kind not in "biuf" or (targets.names % 1).any():
        raise TypeError(
            "to must hold whole numbers. np.unique(to, return_inverse=True) gives some."
        )
    return renamed(groups, targets)[groups.codes]

"""Quantised centres in groups, and the scoring of rows against a whole group."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import BATCH
from fastclust.geometry.quantized import QUAD, WORDS, Margin, Quantized, new_quantized, quantize
from fastclust.kmeans.filters.travel import extend
from fastclust.runtime.arrays import Array, Doubles, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import (
    Vector,
    add_pair_products,
    as_column,
    full,
    iota,
    least_of_rows,
    maximum,
    minimum,
    muladd,
    reinterpret,
    take,
    to_float32,
    where,
)

PANEL = WORDS  # centres side by side in one register


class Groups(NamedTuple):
    """Groups hold one centre or whole panels. A centre's place is its position in `members`."""

    size: int
    members: Indices  # the centres group by group, then the filler k
    places: Indices  # (k,)
    centers: Quantized
    panels: Array  # uint32 (panels, words * PANEL): the centres' words, one centre to a lane
    factors: Floats  # (panels, 2 * PANEL): each centre's -2 * step, then its part of the bound
    travel: Floats  # (k,), in the frame
    group_travel: Floats  # (groups,), the sum of each pass's longest move


def new_groups(order: Array, d: int, size: int) -> Groups:
    """Each run of `size` centres in `order` is a group."""
    k, count = len(order), round_up(len(order), size) // size
    members = np.full(count * size + BATCH, k, np.uint32)
    members[:k] = order
    panels = count * size // PANEL if size > 1 else 0
    factors = np.zeros((panels, 2 * PANEL), np.float32)
    factors[:, PANEL:] = np.finfo(np.float32).max
    return Groups(
        size,
        members,
        members[:k].argsort().astype(np.uint32),
        new_quantized(k, round_up(d, 2 * WORDS)),
        aligned_zeros((panels, round_up(d, 2) // 2 * PANEL), np.uint32),
        factors,
        np.zeros(k, np.float32),
        np.zeros(count, np.float32),
    )


@kernel
def follow_centers(
    groups: Groups, narrow: Floats, shifts: Doubles, scale: float, margin: Margin, fresh: bool
) -> None:
    """Add the centres' moves to their travel, and quantise those that moved."""
    k, stride = shifts.shape[0], groups.centers.values.shape[1] >> 1
    for g in range(groups.group_travel.shape[0]):
        longest = 0.0
        for place in range(g * groups.size, minimum((g + 1) * groups.size, k)):
            j = groups.members[place]
            if fresh or shifts[j] > 0:
                groups.travel[j] = 0.0 if fresh else extend(groups.travel[j], shifts[j], scale)
                longest = maximum(longest, shifts[j])
                step = quantize(narrow, j, groups.centers, j)
                if groups.size > 1:
                    panel, lane = place // PANEL, place % PANEL
                    for word in range(groups.panels.shape[1] // PANEL):
                        groups.panels[panel, word * PANEL + lane] = groups.centers.words[
                            j * stride + word
                        ]
                    groups.factors[panel, lane] = -2 * step
                    groups.factors[panel, PANEL + lane] = step * step * margin.low
        groups.group_travel[g] = 0.0 if fresh else extend(groups.group_travel[g], longest, scale)


@inline
def least_in_groups(
    rows: Quantized,
    places: Vector,
    steps: Vector,
    groups: Groups,
    g: Vector,
    own: Vector,
    margin: Margin,
) -> tuple[Vector, Vector]:
    """For `QUAD` rows, each with its group: the least bound on t**2, and that centre's place.

    The place `own` is left out. Lanes ride along in the scores' last bits.
    """
    row_starts, count = places * (rows.values.shape[1] >> 1), groups.size // PANEL
    least, winner = full(np.float32(np.inf), QUAD, 1), g * groups.size
    for turn in range(count):
        panel, dots = g * count + turn, full(margin.spill, PANEL, QUAD)
        for word in range(groups.panels.shape[1] // PANEL):
            pairs = take(rows.words, row_starts, word, 1)
            dots = add_pair_products(dots, pairs, take(groups.panels, panel, word * PANEL, PANEL))
        products = to_float32(dots) * take(groups.factors, panel, 0, PANEL)
        scores = muladd(products, as_column(steps), take(groups.factors, panel, PANEL, PANEL))
        scores = reinterpret(reinterpret(scores) & -PANEL | iota(PANEL))
        lowest = least_of_rows(where(iota(PANEL) == as_column(own - panel * PANEL), np.inf, scores))
        winner = where(lowest < least, panel * PANEL + (reinterpret(lowest) & PANEL - 1), winner)
        least = minimum(lowest, least)
    return muladd(steps * steps, margin.low, least), winner

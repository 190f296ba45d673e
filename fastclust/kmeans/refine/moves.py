"""Trying splits and merges on a sample, and keeping those that lower its inertia."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kmeans.refine.hartigan import NOBODY, PANEL, Sample, State, relax, reseat
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.draws import new_stream, uniform_at
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import load, maximum, minimum, store

_LEAST_GAIN = 1e-6  # of the inertia
_NOISE = 0.1  # in the ranking of clusters
_BLIND_EVERY = 6  # failures in a row, any cluster is merged: the ranking can mislead
_FOUND_A_CLUSTER = 0.1  # A move that gains this share of a mean cluster's inertia is free.
_CLEAR_CUT = 4  # A merge costs about half its loss, and a split gains less than the error.


class Record(NamedTuple):
    """The best state so far, and by cluster what is known about it."""

    memory: Doubles
    labels: Indices
    losses: Doubles
    errors: Doubles  # 0 for a single row, which cannot be split
    merges: Doubles  # 1 more than the times that merging it has failed
    splits: Doubles
    moved: Array  # whether it was merged away and founded anew
    random: Array  # (1,), the place in its stream


class Progress(NamedTuple):
    work: float
    gain: float
    inertia: float
    failures: int  # in a row


class Limits(NamedTuple):
    work: float
    failures: int
    settling: float  # the work after which rows stop settling
    look: float  # the work of scoring one row


def new_record(state: State, labels: Indices, k: int, rng: np.random.Generator) -> Record:
    losses, errors, merges, splits = np.ones((4, k))
    random = np.array([new_stream(rng)])
    return Record(
        np.empty_like(state.memory),
        labels.copy(),
        losses,
        errors,
        merges,
        splits,
        np.zeros(k, bool),
        random,
    )


@inline
def _uniform(random: Array) -> float:
    random[0] += 1
    return uniform_at(random[0])


@inline
def _copy(source: Doubles, target: Doubles) -> None:
    for at in range(0, source.shape[0], PANEL):
        store(target, at, load(source, at, PANEL))


@inline
def _keep(state: State, record: Record) -> float:
    """Make `state` the best so far. Return its inertia."""
    _copy(state.memory, record.memory)
    inertia = 0.0
    for j in range(record.losses.shape[0]):
        record.losses[j] = record.errors[j] = 0
    for i in range(state.labels.shape[0]):
        own = record.labels[i] = state.labels[i]
        error = state.errors[i] if state.counts[own] > 1 else 0.0
        record.losses[own] += state.losses[i]
        record.errors[own] += error
        inertia += error
    return inertia


@inline
def _is_clear_cut(record: Record) -> bool:
    """Whether every merge looks far dearer than the best split could repay."""
    least, most = np.inf, 0.0
    for j in range(record.losses.shape[0]):
        least, most = minimum(record.losses[j], least), maximum(record.errors[j], most)
    return least > _CLEAR_CUT * most


@inline
def _choose(state: State, record: Record, is_blind: bool) -> tuple[int, int, int]:
    """A cluster that would be little missed, one with a large error, and a far row of that."""
    merged, split, founder, least, most = 0, 0, 0, np.inf, 0.0
    for j in range(record.losses.shape[0]):
        luck = 1 + _NOISE * _uniform(record.random)
        loss = luck if is_blind else record.losses[j] * math.sqrt(record.merges[j]) * luck
        error = (
            record.errors[j] / math.sqrt(record.splits[j]) * (1 + _NOISE * _uniform(record.random))
        )
        merged, least = (j, loss) if loss < least else (merged, least)
        split, most = (j, error) if error > most else (split, most)
    place = record.errors[split] * _uniform(record.random)
    for i in range(state.labels.shape[0]):
        if state.labels[i] == split and place >= 0:
            founder, place = i, place - state.errors[i]
    return merged, split, founder


@kernel
def try_moves(
    sample: Sample,
    state: State,
    record: Record,
    progress: Progress,
    limits: Limits,
    only_settle: bool,
) -> tuple[float, float, float, int]:
    """Go on from `progress` until a limit is met, and leave the best state in `state`.

    With `only_settle`, seat the rows as in `record` and let them relax, with no move.
    """
    (work, gain, inertia, failures), n, k = progress, state.labels.shape[0], record.losses.shape[0]
    while True:
        reseat(sample, state, record.labels)
        merged = split = founder = NOBODY
        if not only_settle:
            _copy(record.memory, state.memory)
            most_failures = limits.failures // (8 if _is_clear_cut(record) else 1)
            if work >= limits.work or failures >= most_failures or not inertia > 0:
                return work, gain, inertia, failures
            merged, split, founder = _choose(
                state, record, failures % _BLIND_EVERY == _BLIND_EVERY - 1
            )
        change, cost = relax(sample, state, merged, founder, limits.look, limits.settling)
        cost += 1000 + 8 * k + 4 * n
        if only_settle or change < -_LEAST_GAIN * inertia:
            is_large = change < -_FOUND_A_CLUSTER * inertia / k
            gain, inertia, failures = gain - change, _keep(state, record), 0
            if only_settle:
                return work + cost, gain, inertia, failures
            work += 0 if is_large and not record.moved[merged] else cost
            record.merges[merged], record.splits[split], record.moved[merged] = 1, 1, True
        else:
            record.merges[merged] += 1
            record.splits[split] += 1
            work, failures = work + cost, failures + 1

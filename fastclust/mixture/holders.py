"""The passes that EM makes over its rows: in this process, or on Dask's workers."""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import Any

import numpy as np

from fastclust.mixture.densities import Model
from fastclust.mixture.moments import Moments, Terms
from fastclust.mixture.sweep import Sweeper
from fastclust.runtime.arrays import Array, Indices
from fastclust.sources.dask_rows import Shard, Shards, map_rows
from fastclust.sources.points import Points

type Rule = Callable[[Points], Indices]  # It labels any part of the rows.
type Membership = Indices | Rule  # The first is for rows in this process.


def likeliest(model: Model, k: int, part: Points) -> Indices:
    return Sweeper(part, k).answers(model, labels=True).labels


def together(part: Points) -> Indices:
    return np.zeros(part.n, np.uint32)


def labels_in(membership: Membership, part: Points) -> Indices:
    return (
        membership(part)
        if callable(membership)
        else membership[part.first_row : part.first_row + part.n]
    )


class Here:
    def __init__(self, points: Points, k: int) -> None:
        self.sweeper = Sweeper(points, k)

    def settle(self, rule: Rule) -> Indices:
        """In the form that is quickest to use more than once."""
        return np.concatenate(self.sweeper.points.map_parts(rule))

    def moments(self, source: Model | Membership, terms: Terms, with_products: bool) -> Moments:
        return self.sweeper.moments(
            self.settle(source) if callable(source) else source, terms, with_products
        )

    def outcome(self, model: Model) -> tuple[Any, float]:
        """The labels, and the weighted log-likelihood."""
        labels, scores, _ = self.sweeper.answers(model, labels=True, scores=True)
        scores *= self.sweeper.points.weights_of(slice(None))
        return labels.view(np.int32), float(scores.sum())


def _here(k: int, shard: Shard) -> Here:
    assert shard.points
    if k not in shard.state:
        shard.state[k] = Here(shard.points, k)
    here: Here = shard.state[k]
    return here


def _moments(
    k: int, source: Model | Membership, terms: Terms, with_products: bool, shard: Shard
) -> Moments:
    if callable(source):
        assert shard.points
        source = source(shard.points)
    return _here(k, shard).moments(source, terms, with_products)


def _add_moments(first: Moments, second: Moments) -> Moments:
    return Moments(*map(np.add, first, second, strict=True))


def _log_likelihood(k: int, model: Model, shard: Shard) -> float:
    return _here(k, shard).outcome(model)[1]


def _labels(model: Model, k: int, rows: Any) -> Array:
    return likeliest(model, k, Points(rows)).view(np.int32)


class OnWorkers:
    """The shards' sums are added in order, so a lost worker changes no bit."""

    def __init__(self, X: Any, shards: Shards, k: int) -> None:
        self._X, self._shards, self._k = X, shards, k

    def settle(self, rule: Rule) -> Membership:
        return rule

    def moments(self, source: Model | Membership, terms: Terms, with_products: bool) -> Moments:
        return self._shards.fold(
            partial(_moments, self._k, source, terms, with_products), _add_moments
        )

    def outcome(self, model: Model) -> tuple[Any, float]:
        total = self._shards.fold(partial(_log_likelihood, self._k, model), add)
        return map_rows(partial(_labels, model, self._k), self._X, np.int32), total

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastclust.kmeans import merges
from fastclust.kmeans.merges import MergeFloor, cheapest_merge, cheapest_partners
from fastclust.reference.stream import _cheapest_merge
from fastclust.sources.rows import padded


@pytest.mark.usefixtures("eager_threads")
@given(st.sampled_from([1, 2, 16, 17, 33, 70]), st.integers(1, 9), st.integers(0, 2**32))
def test_the_cheapest_merge_is_the_references_among_ties_and_empty_clusters(k, d, seed):
    rng = np.random.default_rng(seed)
    centers, masses = rng.integers(4, size=(k, d)) / 3, rng.integers(4, size=k) / 7
    expected = _cheapest_merge(centers.tolist(), masses.tolist())
    found = cheapest_merge(centers, masses)
    assert found == expected if expected[0] < math.inf else found.cost == math.inf


def test_a_clusters_partner_is_the_cheapest_and_not_the_nearest():
    partners, costs = cheapest_partners(np.array([[0.0], [4.0], [9.0]]), np.array([12.0, 4.0, 1.0]))
    assert partners.tolist() == [1, 2, 1]
    assert costs.tolist() == [48, 20, 20]


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 2**32))
def test_the_floor_answers_as_a_fresh_search_would(k, d, seed):
    rng, floor = np.random.default_rng(seed), MergeFloor()
    centers, masses = rng.normal(size=(k, d)), rng.integers(30, size=k).astype(float)
    for _ in range(20):
        centers += rng.normal(size=(k, d)) * 10.0 ** rng.integers(-4, 0)
        masses = (masses + rng.integers(-1, 9, size=k)).clip(0) * (rng.random(k) > 0.02)
        cost = cheapest_merge(centers, masses).cost
        limit = min(cost, 1e9) * rng.choice([0.1, 0.9, 1, 1.001])
        assert floor.exceeds(limit, padded(centers), d, masses) == (cost > limit)


def test_the_floor_searches_again_only_once_two_centres_may_have_closed_in(monkeypatch):
    searches, floor, masses = [], MergeFloor(), np.array([1.0, 1e9])
    monkeypatch.setattr(
        merges, "cheapest_merge", lambda *given: searches.append(1) or cheapest_merge(*given)
    )
    answers = [
        (floor.exceeds(25, padded(np.array([[x], [10]])), 1, masses), len(searches))
        for x in (0, 1, 2, 6)
    ]
    assert answers == [(True, 1), (True, 1), (True, 1), (False, 2)]

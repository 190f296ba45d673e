import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastclust.kmeans.merges import cheapest_merge, cheapest_partners
from fastclust.reference.stream import _cheapest_merge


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

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from fastclust import GaussianMixture, KMeans, KMedoids, MiniBatchKMeans, match_labels, stability
from tests.support import blobs, same_clusters


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 2)), min_size=1, max_size=40))
def test_matching_agrees_in_as_many_rows_as_any_renumbering(pairs):
    labels, to = np.array(pairs).T
    matched = match_labels(labels, to=to)
    best = max((np.array([*order, -1])[labels] == to).sum() for order in permutations(range(4)))
    assert (matched == to).sum() == best
    assert same_clusters(matched, labels)
    assert ((matched == -1) == (labels == -1)).all()


def test_matching_many_clusters_needs_no_square_table():
    to = np.arange(200_000) // 2
    assert (match_labels(to[::-1], to) == to).all()


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans, KMedoids, GaussianMixture])
def test_clear_clusters_never_change(kind):
    found = stability(kind(3, random_state=0), blobs()[0], 4)
    assert found.mean_agreement == 1
    assert not found.change_rate.any()
    assert (found.sizes == 100).all()


def test_the_figures_are_those_of_the_separate_fits():
    X, estimator = (
        np.random.default_rng(0).random((200, 3)),
        KMeans(5, refine=False, random_state=1),
    )
    found = stability(estimator, X, 6)
    fits = [clone(estimator).set_params(random_state=int(seed)).fit(X) for seed in found.seeds]
    assert found.median == np.median([fit.inertia_ for fit in fits])
    assert found.model.inertia_ == found.quantiles[0]
    assert found.agreement[1, 4] == pytest.approx(
        adjusted_rand_score(fits[1].labels_, fits[4].labels_)
    )
    changes = sum(match_labels(fit.labels_, found.labels) != found.labels for fit in fits)
    assert found.change_rate == pytest.approx(changes / 5)
    assert changes.any()
    assert not hasattr(estimator, "labels_")
    assert "Over 6 seeds" in repr(found)

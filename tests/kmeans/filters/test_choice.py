from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fastclust import kmeans
from fastclust.geometry import space
from fastclust.kmeans.filters.bounds import GroupBounds
from fastclust.kmeans.filters.budget import keeps_packed_rows
from fastclust.sources.points import Points
from tests.support import assert_same_bits, clustered, quiet_fit


@pytest.mark.parametrize(
    ("n", "d", "k", "expected"),
    [
        (50, 2, 3, "lloyd"),
        (50_000, 2, 50, "boxes"),
        (5000, 12, 10, "rows"),
        (20_000, 16, 100, "packed"),
        (9000, 40, 100, "groups"),
        (5000, 300, 30, "centers"),
    ],
)
def test_each_filter_is_chosen_somewhere_and_prunes_there(n, d, k, expected):
    X = clustered(n, d, 3)
    result, unpruned = (
        kmeans.fit(X, k, n_init=2, random_state=0, algorithm=name) for name in ("auto", "lloyd")
    )
    assert_same_bits(result, unpruned)
    assert (result.algorithm, unpruned.distance_share) == (expected, 1)
    assert expected == "lloyd" or result.distance_share < 0.7


def test_groups_give_way_when_16_bits_cannot_tell_the_centres_apart():
    X = (
        clustered(9000, 40, 3)
        + 1e4 * (np.arange(9000) % 2)[:, None]
        - 5e3 * (np.arange(9000) % 3)[:, None]
    )
    result, unpruned = (
        quiet_fit(X, 100, init=X[:100], algorithm=name) for name in ("auto", "lloyd")
    )
    assert_same_bits(result, unpruned)
    assert result.algorithm == "rows"


def test_boxes_give_way_when_they_do_not_prune(monkeypatch):
    monkeypatch.setattr(space, "spatial_order", lambda points, _: np.arange(points.n, dtype="u4"))
    X = np.random.default_rng(0).normal(size=(60_000, 5))
    result, unpruned = (
        quiet_fit(X, 60, init=X[:60], max_iter=4, algorithm=name) for name in ("auto", "lloyd")
    )
    assert_same_bits(result, unpruned)
    assert result.algorithm == "rows"


def test_boxes_stay_while_they_prune_most_centres():
    X = np.random.default_rng(0).standard_t(3, size=(60_000, 4))
    result = quiet_fit(X, 200, init=X[:200], max_iter=6)
    assert result.algorithm == "boxes"


def test_boxes_give_way_to_bounds_as_a_long_run_settles():
    X = np.random.default_rng(0).normal(size=(40_000, 4))
    fit = partial(quiet_fit, X, 40, init=X[:40], tol=0)
    assert fit(max_iter=10).algorithm == "boxes"
    result = fit(max_iter=90)
    assert_same_bits(result, fit(max_iter=90, algorithm="lloyd"))
    assert result.algorithm == "rows"


def test_rows_that_are_scored_again_and_again_get_packed():
    X = np.random.default_rng(0).normal(size=(60_000, 32))
    result, unpruned = (
        quiet_fit(X, 8, init=X[:8], max_iter=9, algorithm=name) for name in ("auto", "lloyd")
    )
    assert_same_bits(result, unpruned)
    assert result.algorithm == "packed"


def test_heavy_tails_get_groups_that_move_alike(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 16)) / np.sqrt(rng.chisquare(3, (40_000, 1)))
    fit = partial(quiet_fit, X, 64, init=X[:64], max_iter=40, tol=0, algorithm="groups")
    regrouped = fit()
    monkeypatch.setattr("fastclust.kmeans.filters.bounds.filter._REGROUP_AT", ())
    assert_same_bits(regrouped, plain := fit())
    assert regrouped.distance_share < 0.9 * plain.distance_share


@pytest.mark.parametrize("threads", [1, 8, 64])
def test_bands_of_rows_without_a_packed_copy_share_one_allowance(threads):
    X = np.zeros((2**17, 512), np.uint8)
    with threadpool_limits(threads, "fastclust"):
        bounds = GroupBounds(space.Space(Points(X)), np.eye(512))
    assert threads * bounds.packings[0].rows.values.nbytes < 2**24


def test_rows_that_are_busy_only_while_clusters_form_are_not_packed():
    X = clustered(20_000, 40, 10)
    assert quiet_fit(X, 10, init=X[:10], tol=0, max_iter=12).algorithm == "rows"


@pytest.mark.parametrize(
    ("n", "k", "expected"), [(10**4, 8, True), (10**6, 8, False), (10**6, 50, True)]
)
def test_bytes_get_a_copy_if_it_stays_in_the_cache_or_serves_many_centres(n, k, expected):
    assert keeps_packed_rows(Points(np.zeros((n, 32), np.uint8)), k) == expected

"""Small cases with known answers, put to both the reference and the engine."""

from types import SimpleNamespace

import pytest

from fastclust import kmeans, reference
from tests.support import FILTERS, column


@pytest.fixture(params=["reference", *FILTERS])
def lloyd(request):
    def run(X, start, **options):
        if request.param == "reference":
            return reference.kmeans(X, start, **options)
        result = kmeans.fit(X, len(start), init=start, algorithm=request.param, **options)
        return SimpleNamespace(
            centers=result.centers.tolist(),
            labels=result.labels.tolist(),
            inertia=result.inertia,
            inertias=result.history.inertia.tolist(),
            repairs=[
                (each.iteration, each.label, each.donor_row) for each in result.history.repairs
            ],
            n_iter=result.n_iter,
            converged=result.converged,
        )

    return run


def test_inertia_falls_step_by_step(lloyd):
    run = lloyd(column(1, 2, 3, 8, 9, 10, 25), column(1, 2))
    assert run.inertias == [679, 341.5, 248, 196, 196]
    assert (run.centers, run.n_iter, run.converged) == (column(2, 13), 3, True)


def test_a_tie_goes_to_the_first_centre(lloyd):
    run = lloyd(column(0, 2, 4, 10, 12), column(0, 4))
    assert run.inertias[1] == pytest.approx(
        2 + 104 / 3
    )  # The clusters were {0, 2} and {4, 10, 12}.
    assert (run.centers, run.inertia) == (column(2, 11), 10)


def test_inertia_after_each_assignment(lloyd):
    run = lloyd(column(1, 2, 3, 8, 9, 10), column(1, 3))
    assert (run.inertias[::2], run.centers) == ([111, 11.5, 4], column(2, 9))


@pytest.mark.parametrize(
    ("X", "start", "centers", "inertia"),
    [((0, 1, 9, 10), (1, 9), (0.5, 9.5), 1), ((0, 2, 10, 12), (0, 2), (1, 11), 4)],
)
def test_two_pairs(lloyd, X, start, centers, inertia):
    run = lloyd(column(*X), column(*start))
    assert (run.centers, run.inertia) == (column(*centers), inertia)


def test_the_start_decides_the_local_optimum(lloyd):
    corners = [[0, 0], [0, 1], [4, 0], [4, 1]]
    assert lloyd(corners, [[0, 0], [4, 0]]).inertia == 1
    assert lloyd(corners, [[0, 0], [0, 1]]).inertia == 16


def test_an_empty_cluster_takes_the_farthest_row(lloyd):
    run = lloyd(column(0, 1, 2, 3, 9, 20, 21, 22, 40, 41), column(2, 21, 100, 40))
    assert run.repairs == [(1, 2, 4)]
    assert run.centers == column(1.5, 21, 9, 40.5)


def test_a_cluster_of_one_gives_nothing_away(lloyd):
    run = lloyd(column(0, 1, 50), column(0, 40, 1000))
    assert (run.repairs, run.inertia) == ([(1, 2, 1)], 0)


def test_labels_and_inertia_belong_to_the_returned_centres(lloyd):
    X = column(5, 3, 4, 5)
    run = lloyd(X, column(3, 6, 7))
    assert (run.inertia, [run.centers[label] for label in run.labels]) == (0, X)


def test_an_empty_cluster_can_be_an_error(lloyd):
    with pytest.raises(ValueError, match="Cluster 1 is empty in iteration 1"):
        lloyd(column(0, 1), column(0, 9), on_empty="raise")


def test_a_random_repair_fills_the_cluster(lloyd):
    run = lloyd(column(0, 1, 2, 3), column(0, 99), on_empty="random")
    assert [repair[:2] for repair in run.repairs] == [(1, 1)]
    assert set(run.labels) == {0, 1}


@pytest.mark.parametrize(("k", "best"), [(1, 77.5), (2, 4), (3, 2.5), (4, 1)])
def test_restarts_find_the_best_inertia(k, best):
    assert kmeans.fit(column(1, 2, 3, 8, 9, 10), k, n_init=10, random_state=0).inertia == best

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastclust as fc
from fastclust import plot
from fastclust.estimators.inspection import final_step
from tests.storage.models import KINDS
from tests.support import blobs, clustered


@pytest.fixture
def ax():
    """It must render, and have titles."""
    axes = Figure(layout="constrained").subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), dpi=30)
    assert axes.get_title()


def drawn(ax, label):
    return next(each for each in ax.get_children() if each.get_label() == label)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_model_shows_all_its_rows(name, ax):
    estimator, rows = KINDS[name]
    model = clone(estimator).fit(rows)
    assert plot.clusters(rows, model, ax=ax) is ax
    points = [c for c in ax.collections if c.get_label() not in ("centre", "medoid")]
    assert sum(len(each.get_offsets()) for each in points) == len(final_step(model).labels_)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_ellipses_span_two_standard_deviations(kind, ax):
    X, _ = blobs()
    model = fc.GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    plot.clusters(X, model, ax=ax)
    assert np.asarray(drawn(ax, "centre").get_offsets()) == pytest.approx(model.means_)
    assert [patch.width for patch in ax.patches] == pytest.approx([4] * 3, rel=0.25)


def test_a_large_input_is_sampled_without_hiding_a_rare_cluster(ax):
    labels = np.r_[np.ones(5, int), np.full(7, -1), np.zeros(300_000, int)]
    plot.clusters(clustered(len(labels), 5, 2), labels, ax=ax)
    noise, common, rare = (len(each.get_offsets()) for each in ax.collections)
    assert (noise, rare) == (7, 5)
    assert common < 21_000


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        (fc.KMeans, "inertia"),
        (fc.MiniBatchKMeans, "error"),
        (fc.KMedoids, "cost"),
        (fc.GaussianMixture, "log_likelihood"),
    ],
)
def test_convergence_draws_the_history(kind, field, ax):
    model = kind(3, random_state=0).fit(blobs()[0])
    line = plot.convergence(model, ax=ax).lines[0]
    assert line.get_ydata().tolist() == getattr(model.history_, field).tolist()


@pytest.mark.parametrize("with_rows", [True, False])
def test_trajectories_follow_the_trace(with_rows, ax):
    X, _ = blobs()
    with pytest.raises(ValueError, match="trace=True"):
        plot.trajectories(fc.KMeans(3).fit(X), ax=ax)
    model = fc.KMeans(3, init=X[:3], trace=True).fit(X)
    plot.trajectories(model, X if with_rows else None, ax=ax)
    assert ax.lines[1].get_xydata() == pytest.approx(model.history_.centers[:, 1])


def test_the_elbow_is_marked(ax):
    plot.elbow(fc.choose_k(blobs()[0], range(2, 7), random_state=0), ax=ax)
    assert drawn(ax, "elbow").get_xdata().tolist() == [3]


def test_silhouettes_have_a_band_for_each_cluster(ax):
    plot.silhouette(*blobs(), ax=ax)
    assert len(ax.patches) == 3
    assert ax.lines[0].get_xdata()[0] == pytest.approx(fc.metrics.silhouette_score(*blobs()))


def test_k_distances_show_the_suggested_eps(ax):
    curve, level = plot.k_distances(blobs()[0], 5, ax=ax).lines
    assert (np.diff(curve.get_ydata()) >= 0).all()
    assert level.get_ydata()[0] == fc.density.suggest_eps(blobs()[0], 5)


def test_a_profiles_names_are_not_formulas(ax):
    X, labels = blobs()
    plot.profile(pd.DataFrame(X, columns=[r"$\nonsense$", "b"]), labels, ax=ax)
    assert np.asarray(ax.images[0].get_array()) == pytest.approx(fc.profile(X, labels).differences)


def test_other_rows_get_their_own_labels_and_a_pipeline_its_names(ax):
    X = pd.DataFrame(blobs()[0], columns=["a", "b"])
    plot.clusters(X.sample(frac=1), make_pipeline(StandardScaler(), fc.KMeans(3)).fit(X), ax=ax)
    assert ax.collections[0].get_offsets().std(axis=0).max() < 0.5
    assert ax.get_xlabel() == "a, scaled"

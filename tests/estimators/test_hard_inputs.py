"""Each kind of hard input, against every estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import fastclust as fc
from tests.support import blobs, clustered, same_clusters

WITH_K = {
    "k-means": lambda k: fc.KMeans(k, random_state=0),
    "mini-batch": lambda k: fc.MiniBatchKMeans(k, random_state=0),
    **{
        method: lambda k, method=method: fc.KMedoids(k, method=method, random_state=0)
        for method in ("pam", "fasterpam", "alternate", "sample")
    },
    **{
        kind: lambda k, kind=kind: fc.GaussianMixture(k, covariance_type=kind, random_state=0)
        for kind in ("full", "tied", "diag", "spherical")
    },
}
with_k = pytest.mark.parametrize("name", WITH_K)
for_all = pytest.mark.parametrize("name", [*WITH_K, "dbscan"])


def make(name, k=3, unit=1.0):
    return fc.DBSCAN(2.5 * unit, min_samples=1) if name == "dbscan" else WITH_K[name](k)


def assert_finds(truth, model, X, **options):
    assert same_clusters(model.fit(X, **options).labels_, truth)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@for_all
@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [
        *[(np.float32, 0, scale) for scale in (1e20, 1e-22, 1e-25)],
        *[(np.float64, 0, scale) for scale in (1e100, 1e-100)],
        (np.float32, 1e6, 1),
        (np.float64, 1.7e9, 1),
        (np.uint8, 70, 12),
        (np.int64, 2**53 - 2000, 100),
        (np.float16, 100, 1),
    ],
)
def test_offset_scale_and_dtype_change_no_cluster(name, dtype, offset, scale):
    X, truth = blobs()
    assert_finds(truth, make(name, unit=scale), (X * scale + offset).astype(dtype))


@for_all
def test_data_beyond_float64_is_refused(name):
    with pytest.raises(ValueError, match="overflow"):
        make(name).fit(blobs()[0] * 1e200)


@for_all
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("far", [999999, 1e22])
def test_one_far_row_gets_a_cluster_and_disturbs_no_other(name, dtype, far):
    X, truth = blobs()
    assert_finds([*truth, 3], make(name, 4), np.r_[X, [[far, far]]].astype(dtype))


@for_all
def test_a_far_row_of_weight_zero_changes_nothing(name):
    X = clustered(400, 3, 5)
    model = make(name).fit(X)
    other = clone(model).fit(np.r_[X, [[1e9] * 3]], sample_weight=[1] * 400 + [0])
    np.testing.assert_array_equal(other.labels_[:-1], model.labels_)
    assert getattr(other, "n_iter_", 0) == getattr(model, "n_iter_", 0)


@for_all
def test_a_rare_far_group_is_kept(name):
    truth = np.repeat([0, 1, 2], [2500, 2500, 10])
    X = np.random.default_rng(0).normal(size=(5010, 2)) + np.array([[0], [12], [1000]])[truth]
    assert_finds(truth, make(name), X)


@with_k
@pytest.mark.parametrize("distinct", [1, 2, 3])
def test_too_few_distinct_rows_give_one_warning(name, distinct):
    truth = np.arange(30) % distinct
    with pytest.warns(ConvergenceWarning, match="distinct") as caught:
        assert_finds(truth, make(name, 5), np.array([[0.0, 1], [5, 2], [9, 9]])[truth])
    assert len(caught) == 1


@with_k
def test_sixteen_distinct_rows_fill_twelve_clusters(name):
    X = np.argwhere(np.ones((4, 4))).repeat(50, axis=0)
    assert len(set(make(name, 12).fit_predict(X))) == 12


@for_all
@pytest.mark.parametrize("column", [lambda X: 0 * X[:, 0] + 1e9, lambda X: X.sum(axis=1)])
def test_a_constant_or_dependent_column_fits(name, column):
    X, truth = blobs()
    assert_finds(truth, make(name, unit=1.3), np.c_[X, column(X)])


@for_all
def test_one_row_is_one_cluster(name):
    assert_finds([0], make(name, 1), [[3.0, 4.0]])


@for_all
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: X.repeat(2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        lambda X: pd.DataFrame(X).add_prefix("c"),
        pl.DataFrame,
    ],
)
def test_the_container_changes_no_label(name, form):
    X = clustered(1100, 70, 6)
    expected, model = make(name, unit=4).fit_predict(X), make(name, unit=4).fit(form(X))
    np.testing.assert_array_equal(model.labels_, expected)
    np.testing.assert_array_equal(model.predict(form(X)), expected)


@for_all
def test_a_read_only_mapped_file_fits(name, tmp_path):
    X, truth = blobs()
    np.save(tmp_path / "X.npy", X)
    assert_finds(truth, make(name), np.load(tmp_path / "X.npy", mmap_mode="r"))


@for_all
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named_and_the_fit_before_it_stays(name, value):
    X, model = blobs()[0], make(name)
    labels = model.fit_predict(X)
    X[7, 1] = value
    for call in (model.fit, model.predict):
        with pytest.raises(ValueError, match="row 7, column 1"):
            call(X)
    assert model.labels_ is labels


@for_all
@pytest.mark.usefixtures("eager_threads")
def test_threads_change_no_label(name):
    X, found = clustered(3000, 9, 12), set()
    for count in (1, 2, 7):
        with threadpool_limits(count):
            found.add(make(name, 7).fit_predict(X).tobytes())
    assert len(found) == 1

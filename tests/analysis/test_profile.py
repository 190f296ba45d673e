import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastclust import profile
from tests.support import blobs, clustered


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_the_figures_are_those_of_pandas(offset, eager_threads):
    X, labels = clustered(9000, 11, 3) + offset, np.arange(9000) % 4 - 1
    X[::13, 2] = np.nan
    found, kept = profile(X, labels), pd.DataFrame(X - offset)[labels >= 0]
    groups = kept.groupby(labels[labels >= 0])
    assert found.centers == pytest.approx(groups.mean().to_numpy() + offset, rel=1e-15, abs=1e-12)
    assert found.spreads == pytest.approx(groups.std(ddof=0).to_numpy())
    expected = (groups.mean() - kept.mean()) / kept.std(ddof=0)
    assert found.differences == pytest.approx(expected.to_numpy(), abs=1e-6)
    errors = (((kept - groups.transform("mean")) / kept.std(ddof=0)) ** 2).fillna(1).sum(axis=1)
    assert (
        found.typical_rows[1].tolist()
        == errors[labels[labels >= 0] == 1].nsmallest(3).index.tolist()
    )
    assert found.n_noise == 2250


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_categories_and_numbers_set_clusters_apart(frame):
    X = frame(
        {"size": [1, 2, 3, 8, 9, 10], "same": [4] * 6, "town": ["a", "a", None, "b", "b", "b"]}
    )
    found = profile(X, list("xxxyyy"))
    assert found.distinguishing == [["town a", "low size"], ["high size", "town b"]]
    assert found.modes["town"][0] == ("a", 1, 0.4)
    assert found.to_frame()["size mean"].tolist() == [2, 9]
    assert pl.DataFrame(found.table)["size"].to_list() == [3, 3]


def test_weights_count_as_rows():
    X, labels = blobs()
    weights = np.arange(300) % 3
    found, expected = (
        profile(X, labels, sample_weight=weights),
        profile(X.repeat(weights, 0), labels.repeat(weights)),
    )
    assert found.spreads == pytest.approx(expected.spreads)
    assert weights[np.concatenate(found.typical_rows)].all()


def test_names_stay_text():
    found = profile(pd.DataFrame({"<script>\x1b[2J": [1.0, 2, 8, 9]}), [0, 0, 1, 1])
    assert "<script>" not in found._repr_html_()
    assert "\x1b" not in repr(found)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="infinity in row 1"):
        profile([[1], [np.inf]], [0, 1])
    with pytest.raises(ValueError, match="noise"):
        profile([[1], [2]], [-1, -1])


def test_dates_flags_and_close_means_are_readable():
    days = pd.to_datetime(["2024-01-01", "2024-01-03", "2024-03-01", "2024-03-03"])
    X = pd.DataFrame(
        {"day": days, "paid": [True, True, False, False], "lat": 48.85 + np.arange(4) / 1e4}
    )
    text = repr(profile(X, [0, 0, 1, 1]))
    for part in ("2024-01-02 ± 1 days", "False (100%)", "48.8502"):
        assert part in text

import dataclasses
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import fastclust as fc
from fastclust.estimators.inspection import final_step
from tests.storage.models import KINDS, SAVED, X
from tests.support import run_python


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fastclust"


def assert_same(value, other):
    assert type(value) is type(other) or isinstance(value, np.generic)
    if dataclasses.is_dataclass(value):
        for name in vars(value):
            assert_same(getattr(value, name), getattr(other, name))
    elif hasattr(value, "equals"):
        assert value.equals(other)
    elif hasattr(value, "toarray"):
        assert_same(value.toarray(), other.toarray())
    else:
        np.testing.assert_equal(value, other)
        assert getattr(value, "dtype", None) == getattr(other, "dtype", None) or np.isscalar(value)


@pytest.mark.parametrize("name", KINDS)
def test_a_model_comes_back_whole(name, path):
    estimator, rows = KINDS[name]
    fc.save(model := clone(estimator).fit(rows), path)
    loaded = fc.load(path)
    assert loaded.predict(rows).tolist() == model.predict(rows).tolist()
    before, after = vars(final_step(model)), vars(final_step(loaded))
    assert before.keys() == after.keys()
    for attribute in before.keys() - {"_fitted"}:
        assert_same(before[attribute], after[attribute])


@pytest.mark.parametrize("saved", sorted(SAVED.glob("*/*.fastclust")), ids=lambda p: p.stem)
def test_files_and_records_of_every_format_version_open(saved):
    run, rows = (
        json.loads((saved.parent / "runs.json").read_text())[saved.stem],
        KINDS[saved.stem][1],
    )
    assert fc.load(saved).predict(rows).tolist() == run["labels"]
    replayed = fc.replay(run["record"], rows)
    assert replayed.same_data
    assert fc.metrics.adjusted_rand_score(final_step(replayed.model).labels_, run["labels"]) == 1


def test_a_new_process_predicts_the_same(path):
    estimator, rows = KINDS["pipeline"]
    fc.save(model := clone(estimator).fit(rows), path)
    code = f"""
        import fastclust, tests.storage.models as m
        print(fastclust.load({str(path)!r}).predict(m.FRAME + 7).tolist())"""
    assert json.loads(run_python("-c", code)) == model.predict(rows + 7).tolist()


def test_learning_goes_on_after_loading(path):
    stream = fc.MiniBatchKMeans(3, random_state=np.random.default_rng(0)).partial_fit(X)
    mixture = fc.GaussianMixture(3, warm_start=True, random_state=0).fit(X)
    for model, method, result in (
        (stream, "partial_fit", "cluster_centers_"),
        (mixture, "fit", "means_"),
    ):
        fc.save(model, path)
        loaded, model = (getattr(each, method)(X * 1.1) for each in (fc.load(path), model))
        assert_same(getattr(loaded, result), getattr(model, result))
        assert_same(loaded.history_, model.history_)


def test_a_function_is_passed_again(path):
    def gap(a, b):
        return abs(a - b).sum()

    fc.save(model := fc.KMedoids(3, metric=gap, callback=id).fit(X), path)
    assert fc.load(path, metric=gap).predict(X).tolist() == model.labels_.tolist()
    with pytest.raises(ValueError, match="gap was not saved"):
        fc.load(path).predict(X)


def test_any_damage_is_refused_or_harmless(path):
    fc.save(model := fc.KMeans(3).fit(X), path)
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert_same(fc.load(path).cluster_centers_, model.cluster_centers_)
            except ValueError as error:
                refused += "damaged" in str(error)
            else:
                refused += 1
    assert refused == 2 * len(range(0, len(whole), 7))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade fastclust"),
        ({"format": "other"}, "not a fastclust model"),
        ({"steps": [{"name": None, "class": "Popen", "params": {}}]}, "damaged"),
    ],
)
def test_a_foreign_or_newer_file_is_refused(path, change, message):
    document = {"format": "fastclust model", "format_version": 1} | change
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
    with pytest.raises(ValueError, match=message):
        fc.load(path)


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    fc.save(model := fc.KMeans(3).fit(X), path)
    path.chmod(0o600)
    fc.save(model, path)
    earlier = path.read_bytes()

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        fc.save(fc.KMeans(2).fit(X), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (earlier, [path])
    assert path.stat().st_mode & 0o077 == 0


def test_what_cannot_be_saved_is_named(path):
    with pytest.raises(NotFittedError):
        fc.save(fc.KMeans(), path)
    with pytest.raises(TypeError, match="Normalizer"):
        fc.save(make_pipeline(Normalizer(), fc.KMeans(2)).fit(X), path)
    with pytest.raises(TypeError, match="The complex"):
        fc.save(fc.KMedoids(2, metric=lambda a, b: abs(a - b)).fit([1j, 2j, 9j]), path)
    assert not path.exists()


def test_bins_periods_and_bytes_are_kept(path):
    months = pd.period_range("2020", periods=6, freq="M")
    rows = pd.DataFrame(
        {"bin": pd.cut(range(6), 2), "month": months, "raw": [b"a", b"b"] * 3}, months
    )
    fc.save(model := fc.KMedoids(2, metric="gower").fit(rows), path)
    assert fc.load(path).cluster_centers_.equals(model.cluster_centers_)
    assert fc.load(path).predict(rows).tolist() == model.labels_.tolist()

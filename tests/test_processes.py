"""Every method among threads, forks and workers, and under limits that the system sets."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import pytest
from sklearn.base import clone

import fastclust as fc
from fastclust.sources import memory
from tests.support import clustered, run_python

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")

X = clustered(6000, 8, 10)
ESTIMATORS = [
    fc.KMeans(10, random_state=0),
    fc.MiniBatchKMeans(10, random_state=0),
    fc.KMedoids(10, random_state=0),
    fc.GaussianMixture(10, random_state=0),
    fc.DBSCAN(2),
]


def results():
    labels = [clone(estimator).fit_predict(X).tolist() for estimator in ESTIMATORS]
    return labels, fc.metrics.silhouette_score(X, labels[0])


def test_eight_threads_can_fit_at_once():
    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(lambda _: results(), range(8))) == [results()] * 8


def test_joblib_workers_give_the_same_labels():
    expected = results()[0]
    jobs = (joblib.delayed(clone(estimator).fit)(X) for estimator in ESTIMATORS)
    # At this size joblib hands X over as a read-only mapped file.
    models = joblib.Parallel(2, max_nbytes=1000)(jobs)
    assert [model.predict(X).tolist() for model in models] == expected


@posix_only
def test_a_forked_child_fits_on_its_own_threads():
    script = """
        import os, threading
        from tests.test_processes import results

        expected = results()
        if os.fork() == 0:
            print(results() == expected, threading.active_count() > 1, flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python("-c", script, NUMBA_NUM_THREADS="2") == "True True"


@posix_only
def test_a_fork_amid_another_threads_job_leaves_no_lock_held():
    script = """
        import os, signal, threading
        from fastclust.runtime.threads import single_threaded_blas
        from tests.test_processes import results

        expected, is_inside, may_leave = results(), threading.Event(), threading.Event()

        def job():
            with single_threaded_blas():
                is_inside.set()
                may_leave.wait()

        threading.Thread(target=job).start()
        is_inside.wait()
        if os.fork() == 0:
            signal.alarm(120)
            print(results() == expected, flush=True)
            os._exit(0)
        may_leave.set()
        os.wait()
    """
    assert run_python("-c", script) == "True"


@posix_only
def test_a_save_that_runs_out_of_room_keeps_the_earlier_file(tmp_path):
    fc.save(fc.KMeans(2).fit(X[:9]), path := tmp_path / "model")
    earlier = path.read_bytes()
    script = f"""
        import errno, resource
        import fastclust
        from tests.test_processes import X

        model = fastclust.KMeans(2).fit(X)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        try:
            fastclust.save(model, {str(path)!r})
        except OSError as error:
            print(errno.errorcode[error.errno])
    """
    assert run_python("-c", script) == "EFBIG"
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (earlier, [path])


@posix_only
@pytest.mark.parametrize("file", ["memory.max", "memory/memory.limit_in_bytes"])
@pytest.mark.parametrize(
    "job",
    [
        partial(fc.pairwise_distances, X),
        partial(fc.KMedoids(3).fit, X),
        partial(fc.KMeans(6000, init=X, algorithm="centers").fit, X),
        partial(fc.GaussianMixture(3).fit, X.reshape(48, 1000)),
    ],
)
def test_a_job_beyond_the_containers_memory_is_refused(monkeypatch, tmp_path, file, job):
    (tmp_path / "memory").mkdir()
    (tmp_path / file).write_text("100000000\n")
    monkeypatch.setattr(memory, "_CONTROL_GROUP", tmp_path)
    with pytest.raises(MemoryError, match=r"needs 0\.\d GB, and this process may use 0\.1 GB"):
        job()


@posix_only
def test_a_job_beyond_the_address_limit_is_refused():
    script = """
        import resource
        import numpy as np
        from fastclust import kmedoids

        resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))
        try:
            kmedoids.fit(np.zeros((30_000, 1)), 2, method="pam")
        except MemoryError as error:
            print(error)
    """
    assert "may use 3.0 GB. Use method='sample'" in run_python("-c", script)

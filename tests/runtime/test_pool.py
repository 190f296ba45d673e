import threading
import weakref

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fastclust.runtime import threads
from fastclust.runtime.pool import spread

COSTLY = 1e9


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize("size", [1, 16, 1000, 12345])
def test_chunks_cover_the_range_in_order(count, size):
    with threadpool_limits(count):
        chunks = spread(lambda start, stop, _: range(start, stop), size, COSTLY, step=16)
    assert [i for chunk in chunks for i in chunk] == list(range(size))
    assert all(chunk.start % 16 == 0 for chunk in chunks)


def test_threadpoolctl_sees_and_limits_the_pool():
    together = threading.Barrier(3, timeout=60)
    arrived = set()

    def meet(start, stop, worker):
        if worker not in arrived:
            arrived.add(worker)
            together.wait()
        return threading.get_ident()

    with threadpool_limits(3, "fastclust"):
        assert [
            pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "fastclust"
        ] == [3]
        assert len(set(spread(meet, 1000, COSTLY))) == 3
    with threadpool_limits(1):
        assert set(spread(lambda *_: threading.get_ident(), 1000, COSTLY)) == {
            threading.get_ident()
        }


def test_a_job_inside_a_job_stays_on_its_thread():
    with threadpool_limits(4):
        inner = spread(lambda *_: set(spread(lambda *chunk: chunk[2], 100, COSTLY)), 100, COSTLY)
    assert set.union(*inner) == {0}


def test_an_error_in_any_chunk_reaches_the_caller():
    def task(start, stop, _):
        if start <= 700 < stop:
            raise KeyError(700)

    with threadpool_limits(4), pytest.raises(KeyError):
        spread(task, 1000, COSTLY)


@pytest.mark.parametrize(
    ("numba", "openmp", "quota", "expected"),
    [("3", "5", 1, 3), ("", "5,2", 1, 5), ("", "", 1, 1), ("0", "many", 1, 1)],
)
def test_the_default_follows_the_environment_then_the_quota(
    monkeypatch, numba, openmp, quota, expected
):
    monkeypatch.setenv("NUMBA_NUM_THREADS", numba)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    monkeypatch.setattr(threads, "_container_quota", lambda: quota)
    assert threads.default_thread_count() == expected


def test_a_job_finishes_while_every_helper_is_busy():
    started, release = threading.Semaphore(0), threading.Event()

    def hold(*_):
        started.release()
        release.wait(60)

    with threadpool_limits(8):
        other = threading.Thread(target=spread, args=(hold, 1000, COSTLY))
        other.start()
        assert all(started.acquire(timeout=60) for _ in range(8))
        try:
            assert set(spread(lambda *chunk: chunk[2], 1000, COSTLY)) == {0}
        finally:
            release.set()
            other.join()


def test_a_finished_job_keeps_nothing_alive():
    def task(*_):
        pass

    with threadpool_limits(4):
        spread(task, 1000, COSTLY)
    watched = weakref.ref(task)
    del task
    assert watched() is None

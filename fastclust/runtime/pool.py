"""Spreads a range of rows over one fork-safe pool of threads."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from fastclust.runtime.crew import Shift, crew
from fastclust.runtime.threads import thread_count

# Costs are rough nanoseconds on one core. They choose how work is cut, never a result.
THREAD_COST = 40_000  # the least work that pays for waking a thread
SHORTEST_CHUNK = 1_000_000  # each further one means another wait for the GIL
LONGEST_CHUNK = 50_000_000  # Python sees Ctrl-C only between chunks
MOST_THREADS = 1024


class _Local(threading.local):
    in_job = False


_local = _Local()


@contextmanager
def alone() -> Iterator[None]:
    """Keep this thread's jobs to itself, where another scheduler has shared out the cores."""
    before, _local.in_job = _local.in_job, True
    try:
        yield
    finally:
        _local.in_job = before


class PerWorker[T](dict[int, T]):
    """Scratch space for each worker of `spread`, made when the worker first asks."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make

    def __missing__(self, worker: int) -> T:
        return self.setdefault(worker, self._make())


def _chunks(size: int, cost: float, threads: int, step: int) -> Iterator[tuple[int, int]]:
    """Ranges that shrink towards the end, so that threads finish together in few calls."""
    shortest, longest = (size * limit / cost for limit in (SHORTEST_CHUNK, LONGEST_CHUNK))
    shortest = min(shortest, size / threads)
    start = 0
    while start < size:
        share = size if threads == 1 else max((size - start) / (1.5 * threads), shortest)
        stop = min(start + max(math.ceil(min(share, longest) / step), 1) * step, size)
        yield start, stop
        start = stop


def spread[T](
    task: Callable[[int, int, int], T],
    size: int,
    cost: float,
    *,
    step: int = 1,
    most_threads: int = MOST_THREADS,
) -> list[T]:
    """Run `task(start, stop, worker)` over chunks of `range(size)`; return results in order.

    Chunks start at multiples of `step`, and are otherwise cut to suit the machine. The caller
    is worker 0. A job that is small, or started from inside another, runs on the caller alone.
    """
    if cost < 2 * THREAD_COST:
        return [task(0, size, 0)]
    threads = 1 if _local.in_job else min(thread_count(), most_threads, int(cost / THREAD_COST))
    chunks = list(_chunks(size, cost, threads, step))
    if threads == 1 or len(chunks) == 1:
        return [task(start, stop, 0) for start, stop in chunks]
    results: dict[int, T] = {}
    failures: list[BaseException] = []
    queue = iter(chunks)

    def pull(worker: int) -> None:
        _local.in_job = True
        try:
            for start, stop in queue:
                results[start] = task(start, stop, worker)
        except BaseException as failure:
            chunks.clear()  # The other workers stop after their current chunk.
            failures.append(failure)
        finally:
            _local.in_job = False

    shifts = [Shift(partial(pull, worker)) for worker in range(1, min(threads, len(chunks)))]
    try:
        crew.offer(shifts)
        pull(0)
    finally:
        for shift in shifts:
            shift.end()
    if failures:
        raise failures.pop(0)
    return [results[start] for start, _ in chunks]

"""The helper threads, which stay awake for a moment between jobs.

Waking a sleeping thread takes about as long as a pass over ten thousand rows, and an iterative
fit asks for help again within that time. `ThreadPoolExecutor` cannot wait in any other way.

A thread that finds the GIL taken goes to sleep too. So a helper starts only once the caller has
had time to enter a kernel, and reports back from inside one.
"""

import atexit
import os
import timeit
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from threading import Lock, Thread

import numpy as np

from fastclust.runtime.arrays import Array
from fastclust.runtime.atomic import read_shared, write_shared
from fastclust.runtime.jit import kernel

_PATIENCE = 300e-6  # seconds of spinning, before a thread sleeps
_HEAD_START = 10e-6  # that each thread has over the next
_TRIAL_LOOKS = 20_000
_UNHEARD = np.zeros(1, np.int64)


@kernel
def _linger(done: Array, counter: Array, seen: int, looks: int, pause: int) -> None:
    """Set `done`, spin until `counter` changes, and then pause. No result depends on it."""
    write_shared(done, 0, 1)
    for _ in range(looks):
        if read_shared(counter, 0) != seen:
            break
    for _ in range(pause):
        read_shared(counter, 0)


@cache
def _looks_per_second() -> float:
    """It differs severalfold between CPUs."""
    counter = np.zeros(1, np.int64)
    trials = timeit.repeat(lambda: _linger(_UNHEARD, counter, 0, _TRIAL_LOOKS, 0), number=1)
    return _TRIAL_LOOKS / min(trials)


def _looks(seconds: float) -> int:
    return int(seconds * _looks_per_second())


class Shift:
    """Work that is offered to one helper."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work, self._claim, self.done = work, Lock(), np.zeros(1, np.int64)

    def take(self) -> None:
        if self._claim.acquire(blocking=False):
            self._work()
            self._claim.release()

    def end(self) -> None:
        """Wait for the work, or withdraw it if it has not begun."""
        if not self._claim.acquire(blocking=False):
            _linger(_UNHEARD, self.done, 0, _looks(_PATIENCE), 0)
            self._claim.acquire()
        del self._work  # The queue may still hold this shift, but not its arrays.


class _Crew:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._shifts: SimpleQueue[Shift | None] = SimpleQueue()
        self._offers = np.zeros(1, np.int64)
        self._threads: list[Thread] = []

    def offer(self, shifts: list[Shift]) -> None:
        if len(self._threads) < len(shifts):
            self._hire(len(shifts))
        for shift in shifts[: len(self._threads)]:
            self._shifts.put(shift)
        self._offers[0] += 1

    def _hire(self, count: int) -> None:
        with suppress(RuntimeError):  # No thread can start, as at exit: the caller does it all.
            while len(self._threads) < count:
                # The kernel compiles here, and not on a daemon.
                waits = _looks(_PATIENCE), _looks(_HEAD_START * (len(self._threads) + 1))
                thread = Thread(target=self._serve, args=waits, name="fastclust", daemon=True)
                thread.start()
                self._threads.append(thread)

    def _serve(self, looks: int, pause: int) -> None:
        while shift := self._shifts.get():
            shift.take()
            seen = self._offers.item()
            waits = (looks, pause) if self._shifts.empty() else (0, 0)
            _linger(shift.done, self._offers, seen, *waits)

    def dismiss(self) -> None:
        """Leave no thread in compiled code while the interpreter shuts down."""
        for _ in self._threads:
            self._shifts.put(None)
        while self._threads:
            self._threads.pop().join()


crew = _Crew()
atexit.register(crew.dismiss)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=crew.start_afresh)

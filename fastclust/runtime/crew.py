"""The helper threads, which stay awake for a moment between jobs.

Waking a sleeping thread takes about as long as a pass over ten thousand rows, and an iterative
fit asks for help again within that time. `ThreadPoolExecutor` cannot wait in any other way.
"""

import atexit
import os
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread

import numpy as np

from fastclust.runtime.arrays import Array
from fastclust.runtime.atomic import read_shared
from fastclust.runtime.jit import kernel

_LOOKS = 400_000  # about 0.2 ms


@kernel
def _linger(counter: Array, seen: int) -> None:
    """Spin briefly, without the GIL, until `counter` changes. No result depends on it."""
    for _ in range(_LOOKS):
        if read_shared(counter, 0) != seen:
            return


class Shift:
    """Work that is offered to one helper."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work, self._claim, self._done = work, Lock(), np.zeros(1, np.int64)

    def take(self) -> None:
        if self._claim.acquire(blocking=False):
            self._work()
            self._claim.release()
            self._done[0] = 1

    def end(self) -> None:
        """Wait for the work, or withdraw it if it has not begun."""
        if not self._claim.acquire(blocking=False):
            _linger(self._done, 0)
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
        with suppress(RuntimeError):  # No thread can start, as at exit: the caller does it all.
            while len(self._threads) < len(shifts):
                _linger(self._offers, -1)  # It compiles here, and not on a daemon.
                thread = Thread(target=self._serve, name="fastclust", daemon=True)
                thread.start()
                self._threads.append(thread)
        for shift in shifts[: len(self._threads)]:
            self._shifts.put(shift)
        self._offers[0] += 1

    def _serve(self) -> None:
        while shift := self._shifts.get():
            shift.take()
            seen = self._offers.item()
            if self._shifts.empty():
                _linger(self._offers, seen)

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

"""Measurements that pytest-benchmark does not take."""

import os
import subprocess
import sys
import timeit
import tracemalloc


def python(*arguments, **environment):
    """What a new interpreter prints."""
    command = [sys.executable, "-c", *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True
    ).stdout


def best_time(call):
    return min(timeit.repeat(call, number=1, repeat=3))


def peak_bytes(call, *arguments):
    tracemalloc.start()
    call(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak

"""Fits under Ctrl-C, and while the interpreter shuts down."""

import os

import pytest

from tests.support import run_python

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@posix_only
def test_ctrl_c_stops_a_pass_midway_and_the_next_fit_works():
    script = """
        import signal
        import numpy as np
        from fastclust import kmeans
        from fastclust.kmeans.filters import exhaustive

        X = np.random.default_rng(0).normal(size=(400_000, 32))
        expected = kmeans.fit(X[:999], 3, random_state=0).inertia
        label_rows, done = exhaustive.label_rows, []

        def interrupting(*arguments):
            done.append(arguments[-1] - arguments[-2])
            if len(done) == 2:
                signal.raise_signal(signal.SIGINT)
            return label_rows(*arguments)

        exhaustive.label_rows = interrupting
        try:
            kmeans.fit(X, 20_000, init=X[:20_000], algorithm="lloyd")
        except KeyboardInterrupt:
            print(sum(done) < len(X) / 10, end=" ")
            print(kmeans.fit(X[:999], 3, random_state=0).inertia == expected)
    """
    assert run_python("-c", script, NUMBA_NUM_THREADS="2") == "True True"


def test_a_fit_can_outlive_the_main_thread():
    script = """
        import threading
        from fastclust import kmeans
        from tests.support import clustered

        def fit_late():
            threading.main_thread().join()
            print(kmeans.fit(clustered(50_000, 8, 10), 10, random_state=0).converged)

        kmeans.fit([[0.0], [1.0]], 2)
        threading.Thread(target=fit_late).start()
    """
    assert run_python("-c", script, NUMBA_NUM_THREADS="2") == "True"


@posix_only
def test_ctrl_c_is_not_lost_while_a_kernel_compiles(tmp_path):
    script = """
        import signal
        from numba.core.codegen import JITCodeLibrary

        notified = JITCodeLibrary._object_compiled_hook

        def interrupted(*arguments):
            signal.raise_signal(signal.SIGINT)
            notified(*arguments)

        JITCodeLibrary._object_compiled_hook = interrupted
        from fastclust import kmeans

        try:
            kmeans.assign([[0.0]], [[1.0]])
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_python("-c", script, NUMBA_CACHE_DIR=str(tmp_path)) == "stopped"

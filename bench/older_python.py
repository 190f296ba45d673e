"""SuperKMeans in a process of its own, since its wheels stop at Python 3.13.

Run as a script, this is that process. The rows cross once, so a timed call sends only its settings.
"""

import subprocess
import sys
from importlib import metadata
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import numpy as np

INSTALLED = Path(__file__).parents[1] / ".venv" / "superkmeans" / ".installed"  # by `make bench`


class SuperKMeans:
    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            command = [INSTALLED.parent / "bin" / "python", "-P", __file__, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._sent: np.ndarray | None = None
        self.version: str = self._pipe.recv()

    def train(self, X: np.ndarray, k: int, iterations: int) -> np.ndarray:
        self._pipe.send((None if X is self._sent else X, k, iterations))
        self._sent = X
        return self._pipe.recv()


def _serve(pipe: Connection) -> None:
    import superkmeans

    pipe.send(f"{metadata.version('superkmeans')} on Python 3.{sys.version_info.minor}")
    X = None
    while True:
        try:
            sent, k, iterations = pipe.recv()
        except EOFError:
            return
        X = X if sent is None else sent
        model = superkmeans.SuperKMeans(
            k,
            X.shape[1],
            iters=iterations,
            hierarchical=False,
            sampling_fraction=1.0,
            early_termination=False,
            max_points_per_cluster=len(X),
        )
        pipe.send(model.train(X.astype(np.float32, copy=False)))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))

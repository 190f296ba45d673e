"""The entry point, and how errors reach the user."""

import os
import sys
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from fastclust.cli.options import parser
from fastclust.tables import printable

_INTERRUPTED = 130


def _run(arguments: Sequence[str] | None) -> None:
    options = parser().parse_args(arguments)
    from fastclust.cli import commands  # Help and usage errors need not wait for Numba.

    with threadpool_limits(options.threads):
        if options.command == "demo":
            options = parser().parse_args(commands.demo_arguments(options))
        (commands.run_predict if options.command == "predict" else commands.run_clustering)(options)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        _run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has seen enough, and Python must not flush at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
        print(f"fastclust: error: {printable(str(error)).strip()}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0

"""The command line's options, and how errors reach the user."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

import fastclust
from fastclust.cli.commands import run_demo, run_kmeans
from fastclust.sources.checks import as_count

_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fastclust", description="Fast, exact clustering.")
    parser.add_argument("--version", action="version", version=f"fastclust {fastclust.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--seed", type=int, default=0, help="seed of the random start (default: 0)")
    shared.add_argument("--threads", type=int, help="threads to use (default: all CPUs)")

    kmeans = commands.add_parser(
        "kmeans", parents=[shared], help="cluster a file's rows by k-means"
    )
    kmeans.set_defaults(run=run_kmeans)
    kmeans.add_argument("file", type=Path, metavar="FILE", help="a .npy, .npz, CSV or image file")
    kmeans.add_argument("-k", type=int, required=True, metavar="N", help="number of clusters")
    table = kmeans.add_argument_group("CSV files")
    table.add_argument(
        "--scale",
        choices=("standard", "none"),
        default="standard",
        help="give each column variance 1 (default), or keep its units",
    )
    table.add_argument("--delimiter", help="the character between cells (default: detected)")
    table.add_argument(
        "--decimal", choices=(".", ","), default=".", metavar="MARK", help="'.' (default) or ','"
    )
    table.add_argument(
        "--skip-rows", type=int, metavar="N", help="lines above the header (default: detected)"
    )

    table.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first line names the columns (default: detected)",
    )

    demo = commands.add_parser("demo", parents=[shared], help="reduce a photo to 16 colours")
    demo.set_defaults(run=run_demo)
    demo.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("fastclust-demo.png"),
        help="the picture to write (default: %(default)s)",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        threads = None if options.threads is None else as_count(options.threads, "--threads")
        with threadpool_limits(threads):
            options.run(options)
    except (ValueError, TypeError, OSError, MemoryError) as error:
        print(f"fastclust: error: {str(error).strip()}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0

"""The commands and their options."""

import codecs
import math
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import fastclust

_METRICS = (
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation"),
    *("hamming", "jaccard", "haversine", "nan_euclidean", "gower", "levenshtein", "precomputed"),
)
_FILE = "a CSV, TSV, Parquet, .npy, .npz or image file"
_USAGE_ERROR = 2


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_USAGE_ERROR, f"fastclust: error: {message}\nSee '{self.prog} --help'.\n")


def _checked(
    read: Callable[[str], Any], is_valid: Callable[[Any], Any], wanted: str
) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            if is_valid(value := read(text)):
                return value
        except ValueError, LookupError:
            pass
        raise ArgumentTypeError(f"must be {wanted}, not {text!r}")

    return convert


_count = _checked(int, lambda n: n > 0, "a whole number above 0")
_whole = _checked(int, lambda n: n >= 0, "a whole number, 0 or more")
_amount = _checked(float, lambda x: 0 < x < math.inf, "a number above 0")
_k = _checked(
    lambda text: "auto" if text.lower() == "auto" else int(text),
    lambda k: k == "auto" or k > 0,
    "a whole number above 0, or auto",
)
_pca = _checked(
    lambda text: int(text) if text.isdecimal() else float(text),
    lambda x: x > 0 and (x < 1 or isinstance(x, int)),
    "a number of columns, or a share below 1",
)
_encoding = _checked(
    str,
    lambda name: "a".encode(name) and codecs.lookup(name),
    "an encoding such as cp1252 or utf-16",
)


def _add_threads(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=_count, metavar="N", help="threads to use (default: all CPUs)"
    )


def _add_seed(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=_whole, default=0, help="seed of the random start (default: 0)"
    )


def _add_files(parser: ArgumentParser) -> Any:
    """Return the group of outputs."""
    parser.add_argument("file", type=Path, metavar="FILE", help=_FILE)
    _add_threads(parser)
    outputs = parser.add_argument_group("output")
    outputs.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="write every row with a cluster column (.csv, .tsv, .parquet), or the reduced picture",
    )
    outputs.add_argument(
        "--verbatim",
        action="store_true",
        help="put no apostrophe before text that a spreadsheet would run as a formula",
    )
    add = parser.add_argument_group("reading a table").add_argument
    add("--delimiter", metavar="MARK", help="between cells (default: detected)")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' (default) or ','")
    add(
        "--thousands", choices=(",", ".", " ", "'"), metavar="MARK", help="between groups of digits"
    )
    add(
        "--na",
        action="append",
        default=[],
        metavar="TEXT",
        help="a further spelling of a missing value; repeatable",
    )
    add("--skip-rows", type=_whole, metavar="N", help="lines above the header (default: detected)")
    add(
        "--header",
        action=BooleanOptionalAction,
        help="whether the first line names the columns (default: detected)",
    )
    add("--encoding", type=_encoding, help="such as cp1252 or utf-16 (default: UTF-8)")
    return outputs


def _add_method(commands: Any, name: str, summary: str, metrics: tuple[str, ...]) -> Any:
    """Return the function that adds an option of this method's own."""
    count = "" if name == "dbscan" else " -k auto"
    example = f"Example: fastclust {name} table.csv{count} -o clustered.csv --report report.html"
    parser = commands.add_parser(
        name, help=summary, description=f"Cluster the rows of FILE: {summary}.", epilog=example
    )
    parser.set_defaults(metric="euclidean")
    own = parser.add_argument_group("the method").add_argument
    if name != "dbscan":
        own(
            "-k",
            type=_k,
            required=True,
            metavar="N|auto",
            help="number of clusters; auto compares many",
        )
        own("--n-init", type=_count, metavar="N", help="starts to try")
        own("--max-iter", type=_count, metavar="N", help="most iterations")
    if metrics:
        own(
            "--metric",
            choices=metrics,
            metavar="NAME",
            help=f"{', '.join(metrics)} (default: euclidean)",
        )
    if "minkowski" in metrics:
        own("-p", type=_amount, help="the power of minkowski")
    add = parser.add_argument_group("preparing the columns").add_argument
    add(
        "--columns",
        action="append",
        default=[],
        metavar="A,B",
        help="the columns to cluster (default: the numbers, without row numbers)",
    )
    add("--exclude", action="append", default=[], metavar="A,B", help="columns to leave out")
    add("--weights", metavar="COLUMN", help="the rows' weights; for an array or image, a .npy file")
    add(
        "--scale",
        choices=("standard", "none", "degrees"),
        help="give each column variance 1 (default for tables, unless --eps or the metric has "
        "units), keep its units, or convert degrees for haversine",
    )
    add(
        "--missing",
        choices=("skip", "median"),
        help="leave rows with missing values unlabelled (default), or fill the values",
    )
    add(
        "--pca",
        type=_pca,
        metavar="N",
        help="first reduce to N columns, or to a share of the variance such as 0.95",
    )
    _add_seed(parser)
    add = _add_files(parser).add_argument
    add("--report", type=Path, metavar="OUT.html", help="write a page that explains the result")
    add("--save", type=Path, metavar="MODEL", help="save the model, for fastclust predict")
    add(
        "--json",
        action="store_true",
        help="print the run record; the summary goes to standard error",
    )
    return own


def parser() -> ArgumentParser:
    top = _Parser(
        prog="fastclust",
        description="Fast, exact clustering.",
        epilog="Start with: fastclust kmeans table.csv -k auto",
    )
    top.add_argument("--version", action="version", version=f"fastclust {fastclust.__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    refine: dict[str, Any] = {
        "action": "store_true",
        "default": None,
        "help": "search longer for better clusters",
    }

    add = _add_method(commands, "kmeans", "k-means, for compact groups", ("euclidean", "cosine"))
    add("--refine", **refine)
    add = _add_method(
        commands, "minibatch", "k-means from small random batches", ("euclidean", "cosine")
    )
    add("--batch-size", type=_count, metavar="N", help="rows in a batch (default: 1024)")
    add = _add_method(
        commands,
        "kmedoids",
        "k-medoids, whose centres are rows; also for words and mixed tables",
        _METRICS,
    )
    add(
        "--method",
        choices=("auto", "pam", "fasterpam", "alternate", "sample"),
        help="default: by the number of rows",
    )
    add("--refine", **refine)
    add = _add_method(commands, "gmm", "a Gaussian mixture, for long or overlapping groups", ())
    add("--covariance-type", choices=("full", "tied", "diag", "spherical"), help="default: full")
    add = _add_method(commands, "dbscan", "DBSCAN, for any shape amid noise", _METRICS)
    add(
        "--eps",
        type=_amount,
        metavar="E",
        help="the distance within which rows are neighbours, in the columns' units (default: "
        "suggested)",
    )
    add(
        "--min-samples",
        type=_count,
        default=5,
        metavar="M",
        help="neighbours of a core row, itself included (default: 5)",
    )

    predict = commands.add_parser(
        "predict",
        help="label a file's rows with a saved model",
        description="Label the rows of FILE. Columns are found by name, and prepared as the "
        "model's were.",
    )
    predict.add_argument("model", type=Path, metavar="MODEL", help="written by --save")
    _add_files(predict)

    demo = commands.add_parser("demo", help="reduce a photo to 16 colours")
    _add_seed(demo)
    _add_threads(demo)
    demo.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("fastclust-demo.png"),
        help="the picture to write (default: %(default)s)",
    )
    return top

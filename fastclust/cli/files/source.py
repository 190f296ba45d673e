"""An input file of any kind."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from fastclust.cli.files import kinds
from fastclust.cli.files.arrays import read_array, write_array
from fastclust.cli.files.images import Picture
from fastclust.cli.files.labelled import write_labelled
from fastclust.cli.files.loading import hold_file
from fastclust.cli.files.sheet import Dialect, Sheet, new_sheet
from fastclust.cli.files.text import read_lines
from fastclust.runtime.arrays import Array
from fastclust.storage.atomic import replacing

_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers", ".zip")


class Source:
    """A `sheet`, or else a `matrix`, which may be a `picture`'s."""

    def __init__(self, path: Path, dialect: Dialect, wants_words: bool, stack: ExitStack) -> None:
        self.path, self.dialect, self._stack = path, dialect, stack
        suffix = kinds.suffix_of(path)
        if not path.is_file():
            raise ValueError(f"{path} is not a file.")
        if not path.stat().st_size:
            raise ValueError(f"{path} is empty.")
        if suffix in _WORKBOOKS:
            raise ValueError(f"Cannot read a {suffix} file. Save its table as CSV.")
        self.picture = Picture(path) if suffix in kinds.IMAGES else None
        self.matrix = read_array(path) if suffix in kinds.ARRAYS else None
        self.matrix = self.picture.X if self.picture else self.matrix
        self.sheet: Sheet | None = None
        if self.matrix is None:
            self.sheet, folder = stack.enter_context(new_sheet())
            if wants_words and suffix not in (".csv", ".tsv", ".tab", *kinds.PARQUET):
                lines = read_lines(path, dialect.encoding)[
                    (dialect.skip_rows or 0) + bool(dialect.header) :
                ]
                self.sheet.hold_arrays({"word": np.array(lines, object)})
            else:
                hold_file(self.sheet, path, dialect, folder)

    @property
    def matrix_names(self) -> list[str]:
        assert self.matrix is not None
        return (
            self.picture.names
            if self.picture
            else [f"column{at}" for at in range(self.matrix.shape[1])]
        )

    def require_writable_as(self, path: Path) -> None:
        suffixes = [*kinds.TEXT, *kinds.PARQUET]
        suffixes += kinds.ARRAYS * (self.sheet is None) + kinds.IMAGES * bool(self.picture)
        packings = ("", ".gz", ".zst") if kinds.suffix_of(path) in kinds.TEXT else ("",)
        if kinds.suffix_of(path) not in suffixes or kinds.compression_of(path) not in packings:
            raise ValueError(
                f"Cannot write {path}. For this input, end its name in {', '.join(suffixes)} "
                "or .csv.gz."
            )

    def write(
        self, path: Path, labels: Array, palette: Array | None, *, verbatim: bool
    ) -> list[str]:
        """Its rows with `labels`, or its picture in `palette`. Return notes for the summary."""
        suffix, sheet = kinds.suffix_of(path), self.sheet
        with replacing(path) as draft:
            if self.picture and suffix in kinds.IMAGES:
                assert palette is not None
                self.picture.write(draft, np.ma.filled(labels, -1), palette)
            elif self.matrix is not None and suffix in kinds.ARRAYS:
                write_array(draft, self.matrix, labels)
            else:
                if sheet is None:
                    sheet, matrix = (
                        self._stack.enter_context(new_sheet())[0],
                        np.asarray(self.matrix),
                    )
                    dtype = (
                        np.float32 if matrix.dtype == np.float16 else matrix.dtype.newbyteorder("=")
                    )
                    sheet.hold_arrays(
                        dict(zip(self.matrix_names, matrix.T.astype(dtype, "C"), strict=True))
                    )
                return write_labelled(sheet, draft, labels, verbatim=verbatim)
        return []


@contextmanager
def open_source(path: Path, dialect: Dialect, *, wants_words: bool = False) -> Iterator[Source]:
    with ExitStack() as stack:
        yield Source(path, dialect, wants_words, stack)

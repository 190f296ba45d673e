"""Progress bars, drawn by tqdm when they are asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Advance = Callable[..., None]


def silent(steps: int = 1, **figures: float) -> None:
    """Report progress to no one."""


@contextmanager
def progress_bar(title: str, total: int | None, *, shown: bool) -> Iterator[Advance]:
    """Yield `advance(steps=1, **figures)`, which moves a bar on standard error."""
    if not shown:
        yield silent
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total) as bar:

        def advance(steps: int = 1, **figures: float) -> None:
            bar.set_postfix(figures, refresh=False)
            bar.update(steps)

        yield advance
        bar.total = bar.n  # A fit that converges early is complete.

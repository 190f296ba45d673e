"""What all figures share. Clusters have shapes and numbers as well as colours."""

from typing import Any

from matplotlib.axes import Axes

from fastclust.tables import printable

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
GRAY = "#888888"
_COLORS = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#D9C826")
_MARKERS = "os^Dv"
_LONGEST_NAME = 28


def color(j: int) -> str:
    return _COLORS[j % len(_COLORS)]


def marker(j: int) -> str:
    return _MARKERS[j % len(_MARKERS)]


def as_text(value: Any) -> str:
    """A name of the user's: short, and never read as a formula."""
    text = printable(str(value))
    text = text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
    return text.replace("$", r"\$")


def labelled(ax: Axes | None, title: str, x: str, y: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, 4.8), layout="constrained")[1]
    ax.set(title=title, xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax

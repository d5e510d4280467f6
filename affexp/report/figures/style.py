"""The look that all figures share, and their size on a screen or on paper."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from matplotlib import rcParams
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#767676"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GREY)
# A line for reference, such as chance.
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": ":"}

# In force while a figure is drawn and saved.
RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}
# What differs for a figure of a given width.
PRINTED: dict[Any, Any] = {"font.size": 8, "lines.linewidth": 1.2, "savefig.dpi": 300}
# In inches: what a page holds above a caption.
TALLEST = 8.0

_WIDTH: ContextVar[float | None] = ContextVar("width", default=None)


@contextmanager
def at_width(inches: float | None) -> Iterator[None]:
    """Within this, `panels` makes figures of this width. None leaves each its own."""
    token = _WIDTH.set(inches)
    try:
        yield
    finally:
        _WIDTH.reset(token)


def printed_width() -> float | None:
    """The width in inches that a figure must have, if any."""
    return _WIDTH.get()


def colour(index: int) -> str:
    """A colour of the style's cycle. Unlike "C0", it stays when the style has ended."""
    return to_hex(f"C{index}")


def ink() -> str:
    """The colour of text, which is not black in every style."""
    return to_hex(rcParams["text.color"])


def small() -> float:
    """The size of the smallest type, in points: 7 on paper."""
    return rcParams["font.size"] * 7 / 8


def panels(
    count: int = 1,
    columns: int | None = None,
    size: tuple[float, float] = (3.6, 2.8),
    narrowest: float = 2.0,
) -> tuple[Figure, list[Any]]:
    """A figure and its axes in reading order.

    Args:
        count: The number of panels.
        columns: The most panels in a row; by default all.
        size: That of one panel with its labels, in inches, for type of 9 points.
        narrowest: At a given width, panels go to further rows rather than be narrower than this,
            as long as the figure fits a page.

    Example:
        figure, (left, right) = panels(2)
    """
    columns, width, scale = columns or count, printed_width(), rcParams["font.size"] / 9
    height = size[1] * scale
    if width is not None:
        needed = math.ceil(count / max(1, int(TALLEST / (0.5 * height))))
        columns = min(columns, max(1, int(width / narrowest), needed))
    rows = math.ceil(count / columns)
    shape = (
        (width, min(height * rows, TALLEST))
        if width
        else (size[0] * scale * columns, height * rows)
    )
    figure = Figure(figsize=shape, layout="constrained")
    grid = figure.add_gridspec(rows, math.ceil(count / rows))
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]

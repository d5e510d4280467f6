"""The look that all figures share."""

import math
from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#767676"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GREY)

# In force while a figure is drawn and saved.
RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "text.parse_math": False,  # a label may hold dollar signs
}


def panels(
    count: int = 1, columns: int | None = None, size: tuple[float, float] = (3.6, 2.8)
) -> tuple[Figure, list[Any]]:
    """A figure and its `count` axes in reading order: in one row, or in rows of `columns`.

    `size` is that of one panel, in inches.
    """
    columns = columns or count
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]

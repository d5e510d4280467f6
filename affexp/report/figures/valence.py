"""Points that stand for classes, coloured by people's ratings of valence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from affexp.report.definitions import norms_title
from affexp.report.figures.legends import add_legend
from affexp.report.figures.style import GREY, colour, ink

VALENCE_COLOURS = "coolwarm_r"
_AREA = 26  # of a marker, in square points


def mark_classes(axes: Axes, points: np.ndarray, table: pd.DataFrame) -> None:
    """Draw a point for each row of the table, coloured by its `valence` if there is that column."""
    x, y = points.T
    if "valence" not in table:
        axes.scatter(x, y, _AREA, color=colour(0), lw=0)
        return
    rated = table["valence"].notna().to_numpy()
    colours = _scale(table).to_rgba(table["valence"].to_numpy(float)[rated])
    axes.scatter(x[rated], y[rated], _AREA, colours, edgecolors=ink(), lw=0.4, zorder=3)
    if not rated.all():
        axes.scatter(
            x[~rated], y[~rated], 0.7 * _AREA, GREY, marker="x", lw=1, zorder=3, label="not rated"
        )


def add_valence_key(figure: Figure, panels: Sequence[Axes], table: pd.DataFrame) -> None:
    """Explain the marks of `mark_classes`."""
    if "valence" in table:
        label = f"Human valence ({norms_title(table['norms'].iloc[0])})"
        shrink = min(0.8, 2.6 / figure.get_figwidth())
        bar = figure.colorbar(
            _scale(table),
            ax=panels,
            label=label,
            location="bottom",
            shrink=shrink,
            aspect=28,
            pad=0.02,
        )
        bar.ax.locator_params(nbins=5)
        add_legend(figure)


def _scale(table: pd.DataFrame) -> ScalarMappable:
    low, high = table["valence"].min(), table["valence"].max()
    # Ratings that are all alike take the colour of the middle.
    margin = 0.5 * (low == high)
    return ScalarMappable(Normalize(low - margin, high + margin), VALENCE_COLOURS)

"""Axes on which a trivial difference looks trivial."""

import math
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator


def span_at_least(
    axes: Axes,
    span: float,
    *include: float,
    axis: Literal["x", "y"] = "y",
    within: tuple[float, float] = (-math.inf, math.inf),
) -> None:
    """Set an axis's limits around what is drawn, so that they cover `span` or more.

    Args:
        axes: The panel, with everything drawn.
        span: A range that would matter to a reader, such as 0.2 for an accuracy.
        *include: Values to keep in view, such as chance.
        axis: Which of the two.
        within: The values that the metric can take. The span is moved to lie inside.

    Example:
        span_at_least(axes, 0.2, 0.5, within=(0, 1))
    """
    drawn = [*getattr(axes.dataLim, f"interval{axis}"), *include]
    values = [value for value in drawn if math.isfinite(value)] or [0.0]
    low, high = min(values), max(values)
    if high - low < span:
        start = max(min((low + high - span) / 2, within[1] - span), within[0])
        low, high = min(low, start), max(high, start + span)
    margin = 0.05 * (high - low)
    axes.set(**{f"{axis}lim": (low - margin, high + margin)})


def whole_x(axes: Axes, label: str = "Layer") -> None:
    """Name the x axis, and put its ticks on whole numbers."""
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(
        MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    )

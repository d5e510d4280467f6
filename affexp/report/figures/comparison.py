"""A grid of line plots that compares the jobs of a sweep."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from affexp.report.figures.style import PALETTE

DASHES = ("-", "--", ":", "-.")
MOST_TICKS = 12
LEGEND_ROW = 0.19  # inches


def draw_lines(table: pd.DataFrame) -> Figure:
    """A panel for each `panel`, with `value` against `x` for each `line`, keyed by `colour`.

    The index's name titles the x axis. An `x` that is text is spaced evenly.
    """
    categories = [] if table["x"].dtype.kind == "f" else _in_order(table["x"])
    if categories:
        table = table.assign(x=table["x"].map({text: at for at, text in enumerate(categories)}))
    labels = [_shorten(text.rstrip("/").rpartition("/")[2], 22) for text in categories]
    labels = labels if len(set(labels)) == len(labels) else [_shorten(c, 22) for c in categories]
    slanted = len(labels) * max(map(len, labels), default=0) > 30
    styles = {
        name: {
            "color": PALETTE[index % len(PALETTE)],
            "linestyle": DASHES[index // len(PALETTE) % len(DASHES)],
        }
        for index, name in enumerate(table["colour"].unique())
    }
    below = 0.55 + slanted * 0.04 * max(map(len, labels), default=0)
    figure, axes = _grid(table["panel"].nunique(), below, [name for name in styles if name], styles)
    for panel, (title, rows) in zip(axes, table.groupby("panel", sort=False), strict=True):
        _plot(panel, rows, styles, marked=bool(categories))
        panel.set_title(title, fontsize=9, y=1)
        panel.set_xlabel(table.index.name)
        panel.yaxis.set_major_locator(
            MaxNLocator(4, integer=(rows["value"].dropna() % 1 == 0).all())
        )
        panel.ticklabel_format(axis="y", useOffset=False)
        if categories:
            step = math.ceil(len(labels) / MOST_TICKS)
            slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            panel.set_xticks(range(0, len(labels), step), labels[::step], **slant)
            panel.set_xlim(-0.4, len(labels) - 0.6)
        else:
            panel.set(xlim=(0, 1.03), xticks=[0, 0.25, 0.5, 0.75, 1])
    return figure


def _plot(panel: Any, rows: pd.DataFrame, styles: dict[str, Any], marked: bool) -> None:
    """One artist for each colour, whatever the number of jobs: a gap parts its lines."""
    crowded = rows["line"].nunique() > len(PALETTE)
    for colour, same in rows.groupby("colour", sort=False):
        same = same.sort_values(["line", "x"])
        starts = np.flatnonzero(same["line"] != same["line"].shift())
        panel.plot(
            *np.insert(same[["x", "value"]].to_numpy(float), starts, np.nan, axis=0).T,
            marker="o",
            markersize=3.5 if marked or len(starts) == len(same) else 1.5,
            linewidth=0.6 if crowded else 1.2,
            alpha=0.7 if crowded else 1,
            **styles[str(colour)],
        )


def _grid(
    count: int, below: float, legend: list[str], styles: dict[str, Any]
) -> tuple[Figure, list[Any]]:
    """Panels at fixed places, in inches: automatic layout takes seconds for this many."""
    columns = min(count, 3 if count <= 6 else 4)
    rows = math.ceil(count / columns)
    width, height, left, above, right = 2.15, 1.45, 0.6, 0.45, 0.15
    step = (left + width + right, above + height + below)
    labels = [_shorten(name, 28 * columns + 10) for name in legend]
    across = max(1, int(step[0] * columns / (0.7 + 0.075 * max(map(len, labels), default=0))))
    top = LEGEND_ROW * math.ceil(len(labels) / across) + 0.1
    figure = Figure(figsize=(step[0] * columns, step[1] * rows + top))
    size = np.tile(figure.get_size_inches(), 2)
    places = [
        (left + step[0] * column, below + step[1] * (rows - 1 - row), width, height)
        for row, column in (divmod(index, columns) for index in range(count))
    ]
    if legend:
        handles = [Line2D([], [], **styles[name]) for name in legend]
        figure.legend(handles, labels, loc="upper center", ncols=across)
    return figure, [figure.add_axes(tuple(place / size)) for place in places]


def _in_order(values: pd.Series) -> list[str]:
    """Numbers in rising order, then the rest as they came."""
    texts = pd.Series(values.unique())
    return list(texts[pd.to_numeric(texts, errors="coerce").sort_values(kind="stable").index])


def _shorten(text: str, width: int) -> str:
    """Keeps the end, which is where paths and model names differ."""
    text = " ".join(text.split())
    return text if len(text) <= width else "…" + text[1 - width :]

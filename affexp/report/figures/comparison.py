"""The figures that compare a sweep's jobs: curves by depth, and metrics against a setting."""

import math
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from affexp.report.figures.legends import add_legend, coinciding
from affexp.report.figures.scales import span_at_least
from affexp.report.figures.style import GREY, PALETTE, colour, panels, printed_width, small
from affexp.report.figures.text import fitted, short, text_width, wrapped

DASHES = ("-", "--", ":")
MOST_TICKS = 12
_CENTRED = {"ha": "center", "va": "center"}


def draw_curves(table: pd.DataFrame) -> Figure:
    """A panel for each `panel`, with `value` against the relative `depth` for each `line`.

    `scale` is that of `set_scale`, and `note` goes under the panel.
    """
    names = list(table["line"].unique())
    letters = dict(zip(names, ascii_uppercase, strict=False))
    styles: dict[str, dict[str, Any]] = {
        name: {"color": colour(index % len(PALETTE)), "linestyle": DASHES[index // len(PALETTE)]}
        for index, name in enumerate(names)
    }
    figure, axes = panels(table["panel"].nunique(), 3, size=(3.2, 2.5), narrowest=1.6)
    room = 0.75 * _panel_width(figure)
    for panel, (title, rows) in zip(axes, table.groupby("panel", sort=False), strict=True):
        for name, line in rows.groupby("line", sort=False):
            label, size = letters[name], 4 if len(line) == 1 else 2
            panel.plot("depth", "value", "o", data=line, label=label, ms=size, **styles[name])
        panel.set(xlim=(0, 1.03), xticks=[0, 0.5, 1])
        panel.set_title(wrapped(str(title), room))
        set_scale(panel, rows["scale"].iloc[0], "y")
        notes = [rows["note"].iloc[0], *(f"{' ≈ '.join(same)}." for same in coinciding(panel))]
        note = wrapped(" ".join(filter(None, notes)), room, small())
        panel.set_xlabel(f"Relative depth\n{note}".strip(), fontsize=small())
    _add_legend(figure, {f"{letters[one]}: {one}": Line2D([], [], **styles[one]) for one in names})
    return figure


def draw_points(table: pd.DataFrame) -> Figure:
    """A panel for each `panel`, with a row for each `category` of the `setting`.

    Each `job` is a point at its `value`, with a bar from `low` to `high`, keyed by `colour`.
    `scale` is that of `set_scale`. Nothing is joined, since categories have nothing between them.
    """
    categories, jobs = in_order(table["category"]), table.drop_duplicates("job").set_index("job")
    ranks = jobs.groupby("category").cumcount()
    sizes = jobs["category"].map(jobs["category"].value_counts())
    place = jobs["category"].map(categories.index) + 0.7 * ((ranks + 0.5) / sizes - 0.5)
    colours = {name: colour(index) for index, name in enumerate(table["colour"].unique())}
    height = min(0.9 + max(0.25 * len(categories), 0.04 * len(jobs)), 3.2)
    figure, axes = panels(table["panel"].nunique(), 4, size=(2.5, height), narrowest=1.4)
    step, room = math.ceil(len(categories) / MOST_TICKS), _panel_width(figure)
    labels = [fitted(name, 0.22 * 72 * figure.get_figwidth()) for name in tails(categories)]
    columns = axes[0].get_gridspec().ncols
    room -= max(map(text_width, labels)) / columns + 14
    for panel, (title, rows) in zip(axes, table.groupby("panel", sort=False), strict=True):
        y, tints = rows["job"].map(place), list(rows["colour"].map(colours))
        panel.hlines(y, rows["low"], rows["high"], tints, linewidth=0.8, alpha=0.6)
        panel.scatter(rows["value"], y, 16 if len(jobs) <= 12 else 6, tints, zorder=3, lw=0)
        for band in range(1, len(categories), 2):
            panel.axhspan(band - 0.5, band + 0.5, color="0.5", alpha=0.1, lw=0)
        defined = set(rows.dropna(subset="value")["category"])
        for row in (n for n, name in enumerate(categories) if step == 1 and name not in defined):
            at = panel.get_yaxis_transform()
            panel.text(0.5, row, "no value", transform=at, **_CENTRED, color=GREY, size=small())
        panel.set_yticks(range(0, len(labels), step), labels[::step])
        panel.tick_params(axis="y", length=0, labelleft=panel.get_subplotspec().is_first_col())
        panel.set_ylim(len(categories) - 0.5, -0.5)
        panel.set_title(wrapped(str(title), room, small()), fontsize=small())
        panel.tick_params(axis="x", labelsize=small())
        set_scale(panel, rows["scale"].iloc[0], "x")
    figure.supylabel(fitted(table["setting"].iloc[0], 72 * figure.get_figheight()), size="medium")
    if any(colours):
        dots = {name: Line2D([], [], color=c, marker="o", ls="") for name, c in colours.items()}
        _add_legend(figure, dots)
    return figure


def set_scale(panel: Axes, scale: str, axis: str) -> None:
    """Give a metric's axis limits under which a trivial difference looks trivial.

    Args:
        panel: With everything drawn.
        scale: "layers" runs from 0 to 100%, "percent" and "unit" (r, AUC, R²) span at least 0.2,
            "p" is logarithmic from 0.001 or less to 1, and "size" includes 0.
        axis: "x" or "y".
    """
    ticks = getattr(panel, f"{axis}axis")
    if scale == "p":
        least = min(np.fmax(getattr(panel.dataLim, f"minpos{axis}"), 1e-300), 1e-3)
        panel.set(**{f"{axis}scale": "log", f"{axis}lim": (least**1.1, least**-0.05)})
        most = 3 if printed_width() else 6
        ticks.set(major_locator=LogLocator(numticks=most), minor_locator=NullLocator())
        ticks.set_major_formatter("{x:g}")
        return
    span, include = {"layers": (1, [0, 1]), "size": (1e-12, [0])}.get(scale, (0.2, []))
    lowest = getattr(panel.dataLim, f"interval{axis}")[0]
    within = (0 if lowest >= 0 else -math.inf, math.inf if scale == "size" else 1)
    span_at_least(panel, span, *include, axis=axis, within=within)  # type: ignore[arg-type]
    ticks.set_major_locator(MaxNLocator(3 if axis == "x" else 4, steps=[1, 2, 5, 10]))
    if scale in ("layers", "percent"):
        ticks.set_major_formatter(PercentFormatter(1, decimals=0))


def in_order(values: pd.Series) -> list[str]:
    """The distinct texts: numbers in rising order, then the rest as they came."""
    texts = pd.Series(values.unique())
    return list(texts[pd.to_numeric(texts, errors="coerce").sort_values(kind="stable").index])


def tails(names: list[str]) -> list[str]:
    """The last parts of paths and model names, if these tell them apart."""
    tails = [name.rstrip("/").rpartition("/")[2] for name in names]
    return tails if len(set(tails)) == len(tails) else names


def _panel_width(figure: Figure) -> float:
    return 72 * figure.get_figwidth() / figure.axes[0].get_gridspec().ncols  # type: ignore[union-attr]


def _add_legend(figure: Figure, handles: dict[str, Line2D]) -> None:
    """A legend above the panels, for which the figure grows."""
    shortened = {short(name, 120): handle for name, handle in handles.items()}
    add_legend(figure, shortened if len(shortened) == len(handles) else handles)
    legend = figure.legends[0].get_window_extent().height / figure.dpi
    figure.set_figheight(figure.get_figheight() + legend)

"""The specification curve: each job's estimate, above its verdicts and its settings."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from affexp.report.figures.comparison import set_scale, tails
from affexp.report.figures.legends import add_legend
from affexp.report.figures.style import GREY, TALLEST, colour, ink, printed_width, small
from affexp.report.figures.text import fitted, wrapped

_ROW, _CURVE, _MARGINS = 0.16, 1.5, 0.9  # inches


def draw_specification(curve: pd.DataFrame, marks: pd.DataFrame) -> Figure:
    """A column for each job, at its `place`.

    `curve` has the `value` of one `metric`, with `low`, `high` and its `scale`. `marks` has, for
    each `block` and `row`, the jobs' `mark`: a verdict, "chosen" for a setting, or what went wrong.
    """
    blocks = [rows for _, rows in marks.groupby("block", sort=False)]
    heights = [_CURVE] * bool(len(curve)) + [_ROW * (one["row"].nunique() + 0.5) for one in blocks]
    jobs = int(marks["place"].max()) + 1
    width = printed_width() or min(max(4.5 + 0.14 * jobs, 5.5), 10)
    height = min(sum(heights) + _MARGINS, TALLEST if printed_width() else 4 * TALLEST)
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = list(
        figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights).flat
    )
    room = 72 * min(0.45 * width, 2.8)
    size = min(5, max(1, 0.75 * (72 * width - room) / jobs))
    label = "Jobs"
    if len(curve):
        top, name = axes.pop(0), curve["metric"].iloc[0]
        top.vlines(curve["place"], curve["low"], curve["high"], colour(0), lw=size / 5, alpha=0.6)
        top.plot(curve["place"], curve["value"], "o", color=colour(0), ms=size, mew=0)
        set_scale(top, curve["scale"].iloc[0], "y")
        top.set_ylabel(wrapped(name, room - 40), rotation=0, ha="right", va="center")
        top.tick_params(bottom=False)
        label = "Jobs, in rising order"
    looks = _looks()
    for panel, rows in zip(axes, blocks, strict=True):
        _draw_block(panel, rows, looks, size, room)
    axes[-1].set(xlim=(-0.7, jobs - 0.3), xticks=[], xlabel=label)
    shown = [name for name in looks if name != "chosen" and (marks["mark"] == name).any()]
    add_legend(figure, {name: Line2D([], [], ls="", ms=5, **looks[name]) for name in shown})
    return figure


def _looks() -> dict[str, dict]:
    return {
        "supported": {"marker": "o", "color": colour(0)},
        "not shown": {"marker": "o", "color": GREY, "mfc": "none"},
        "not tested": {"marker": "_", "color": GREY},
        "no geometry": {"marker": "^", "color": colour(3)},
        "failed": {"marker": "x", "color": colour(1)},
        "interrupted": {"marker": "+", "color": colour(1)},
        "chosen": {"marker": "s", "color": ink()},
    }


def _draw_block(
    panel: Axes, marks: pd.DataFrame, looks: dict[str, dict], size: float, room: float
) -> None:
    rows = list(marks["row"].unique())
    for mark, same in marks.groupby("mark"):
        y = same["row"].map(rows.index)
        panel.plot(same["place"], y, ls="", ms=size, mew=size / 6, **looks[str(mark)])
    labels = [fitted(row, room, small()) for row in tails(rows)]
    panel.set_yticks(range(len(rows)), labels, size=small())
    panel.set_ylim(len(rows) - 0.4, -0.6)
    panel.tick_params(length=0)
    for band in range(0, len(rows), 2):
        panel.axhspan(band - 0.5, band + 0.5, color="0.5", alpha=0.1, lw=0)
    panel.spines[:].set_visible(False)

"""The classes along Isomap's first axis, and how faithful Isomap and MDS are at each rank."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affexp.report.figures.labels import (
    FONT_SIZE,
    MAX_NAMES,
    add_sentiment_key,
    mark_classes,
    short,
)
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, VERMILION, panels

_METHODS = {"isomap": ("Isomap", BLUE, "o-", -0.06), "mds": ("MDS", VERMILION, "s--", 0.06)}


def draw_line(table: pd.DataFrame) -> Figure:
    """A row for each class, so that names cannot collide however close the positions are."""
    table = table.sort_values("x")
    first, rows = table.iloc[0], np.arange(len(table))
    columns = {"x": "Position on the Isomap axis"}
    if "valence" in table:
        columns["valence"] = f"Human valence ({short(first['norms'])})"
    named = rows[:: -(-len(rows) // MAX_NAMES)]
    width, height = 2.0 + 2.2 * len(columns), 1.5 + 0.135 * len(named)
    figure = Figure(figsize=(width, height))
    frame = {"left": 1.8 / width, "right": 0.97, "bottom": 0.8 / height, "top": 1 - 0.35 / height}
    row = figure.subplots(1, len(columns), squeeze=False, gridspec_kw=frame | {"wspace": 0.1})[0]
    for axes, (column, name) in zip(row, columns.items(), strict=True):
        axes.hlines(named, 0, 1, "0.9", lw=0.6, zorder=0, transform=axes.get_yaxis_transform())
        mark_classes(axes, np.column_stack([table[column], rows]), table["label"])
        axes.set(xlabel=name, yticks=[], ylim=(-1, len(rows)))
        axes.locator_params("x", nbins=4)
    row[0].set_xticks([])
    beside = {"transform": row[0].get_yaxis_transform(), "ha": "right", "va": "center"}
    for index in named:
        row[0].text(-0.03, index, short(table["label"].iloc[index]), size=FONT_SIZE, **beside)
    note = f" ({len(named)} of {len(rows)} named)" if len(named) < len(rows) else ""
    figure.suptitle(f"Isomap at rank 1, layer {first['layer']}{note}", size=10, y=1 - 0.1 / height)
    add_sentiment_key(row[0])
    return figure


def draw_trust(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels()
    for method, rows in table.groupby("method", sort=False):
        label, colour, style, shift = _METHODS[str(method)]
        ranks = rows["rank"] + shift
        axes.plot(ranks, rows["median"], style, ms=3.5, color=colour, label=label)
        axes.vlines(ranks, rows["p25"], rows["p75"], color=colour, alpha=0.4)
    axes.set(xlabel="Rank of the embedding", ylabel="Trustworthiness")
    axes.set_xlim(0.5, table["rank"].max() + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


FIGURES = (
    FigureSpec(
        "isomap_line",
        "The classes in their order along Isomap's first axis, in the middle one of the layers "
        "that have such an axis, beside their human valence where it is known. The axis has no "
        "direction of its own.",
        ("isomap_line",),
        draw_line,
    ),
    FigureSpec(
        "trustworthiness",
        "How well Isomap and MDS keep each class's neighbours: median and quartiles over the "
        "layers where both are defined.",
        ("trustworthiness",),
        draw_trust,
    ),
)

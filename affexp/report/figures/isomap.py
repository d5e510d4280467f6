"""The classes along Isomap's first axis, and how faithful Isomap and MDS are at each rank."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from affexp.report.definitions import norms_title
from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.rows import name_rows, rows_height
from affexp.report.figures.scales import span_at_least, whole_x
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GREY, colour, panels
from affexp.report.figures.valence import mark_classes

_METHODS = {"isomap": ("Isomap", 0, "o-", -0.06), "mds": ("MDS", 1, "s--", 0.06)}


def draw_line(table: pd.DataFrame) -> Figure:
    table = table.sort_values("x", ascending=False)
    first, rows = table.iloc[0], np.arange(len(table))
    columns = {"x": "Position on the\nIsomap axis"}
    if "valence" in table:
        columns["valence"] = f"Human valence\n({norms_title(first['norms'])})"
    size = (2.0 + 1.4 / len(columns), 1.0 + rows_height(len(rows)))
    figure, both = panels(len(columns), size=size, narrowest=1)
    for axes, (column, name) in zip(both, columns.items(), strict=True):
        across = {"transform": axes.get_yaxis_transform(), "zorder": 0}
        axes.hlines(rows, 0, 1, GREY, lw=0.3, alpha=0.4, **across)
        mark_classes(axes, np.column_stack([table[column], rows]), table)
        axes.set(xlabel=name, yticks=[], ylim=(len(rows) - 0.5, -0.5), xmargin=0.08)
        axes.locator_params("x", nbins=4)
    both[0].set_xticks([])
    name_rows(both[0], table["label"])
    figure.supxlabel(f"Isomap at rank 1, layer {first['layer']}", size="medium")
    add_legend(figure)
    return figure


def draw_trust(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels()
    for method, rows in table.groupby("method", sort=False):
        label, index, style, shift = _METHODS[str(method)]
        axes.plot(rows["rank"], rows["median"], style, ms=3.5, color=colour(index), label=label)
        axes.vlines(rows["rank"] + shift, rows["p25"], rows["p75"], colour(index), alpha=0.4)
    axes.set(ylabel="Trustworthiness", xlim=(0.5, table["rank"].max() + 0.5))
    # A random embedding has about 0.5.
    span_at_least(axes, 0.5, 0.5, 1)
    whole_x(axes, "Rank of the embedding")
    name_coinciding(axes)
    add_legend(figure)
    return figure


FIGURES = (
    FigureSpec(
        "isomap_line",
        "The classes in their order along Isomap's first axis, in the middle one of the layers "
        "that have such an axis, beside their human valence, also in colour, where known. "
        "The axis has no direction of its own.",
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

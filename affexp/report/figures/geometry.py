"""The map beside the human one, and accuracy, alignment and the spectrum by layer."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affexp.report.definitions import norms_title
from affexp.report.figures.labels import name_points
from affexp.report.figures.legends import add_legend
from affexp.report.figures.scales import span_at_least, whole_x
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GREY, GUIDE, colour, panels, printed_width
from affexp.report.figures.valence import add_valence_key, mark_classes

_RATED = ["valence", "arousal"]
# A map's height over its width.
_SHAPE = 0.85
_NARROWEST = 2.5  # inches


def draw_map(method: str, table: pd.DataFrame) -> Figure:
    first, aligned = table.iloc[0], "r2" in table
    # Panels that lie one above the other share the height of the key.
    height = 3.8 if (printed_width() or math.inf) < 2 * _NARROWEST else 4.5
    figure, both = panels(1 + aligned, size=(4.4, height), narrowest=_NARROWEST)
    model, title = both[0], f"{method} map of layer {first['layer']}"
    if aligned:
        rated, norms = table.dropna(subset=_RATED), norms_title(first["norms"])
        names = (f"{method}, toward {axis}" for axis in _RATED)
        shown = f"{norms} ratings, {len(rated)} of {len(table)} classes"
        drawn = [
            _scatter(model, table, ["x", "y"], f"{title}, R² = {first['r2']:.2f}", names),
            _scatter(both[1], rated, _RATED, shown, map(str.capitalize, _RATED)),
        ]
        both[1].locator_params(nbins=5, steps=[1, 2, 5, 10])
    else:
        drawn = [_scatter(model, table, ["x", "y"], title, (f"{method} {n}" for n in (1, 2)))]
    model.set(xticks=[], yticks=[])  # a map's units say nothing
    add_valence_key(figure, both, table)
    name_points(figure, drawn)
    return figure


def _scatter(
    axes: Axes, table: pd.DataFrame, columns: list[str], title: str, names: Iterable[str]
) -> tuple[Axes, np.ndarray, pd.Series]:
    """Both axes have one scale, so that distances on the page are true."""
    points, shape = table[columns].to_numpy(float), np.array([1, _SHAPE])
    low, high = points.min(axis=0), points.max(axis=0)
    middle, reach = (low + high) / 2, shape * (0.62 * ((high - low) / shape).max() or 1)
    (xlabel, ylabel), (xlim, ylim) = names, np.column_stack([middle - reach, middle + reach])
    axes.set(xlim=xlim, ylim=ylim, xlabel=xlabel, ylabel=ylabel, box_aspect=_SHAPE)
    axes.set_title(title, y=1)
    mark_classes(axes, points, table)
    return axes, points, table["label"]


def draw_accuracy(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels()
    layers = table["layer"]
    axes.plot(layers, table["mean"], "o-", ms=3, color=colour(0), clip_on=False, label="mean")
    axes.vlines(layers, table["p10"], table["p90"], colour(0), alpha=0.3, label="80% of pairs")
    axes.axhline(0.5, label="chance", **GUIDE)
    span_at_least(axes, 0.5, 0.5, 1)
    axes.set_ylabel("Pairwise test accuracy")
    whole_x(axes)
    add_legend(figure)
    return figure


def draw_alignment(tests: pd.DataFrame) -> Figure:
    sets, alpha = tests.groupby("norms", sort=False), tests["alpha"].iloc[0]
    figure, all_axes = panels(len(sets), min(len(sets), 3), size=(4.2, 2.8))
    for axes, (norms, rows) in zip(all_axes, sets, strict=True):
        plain, corrected = rows["p"] < alpha, rows["p_corrected"] < alpha
        for label, chosen, marker, edge, face in (
            (f"corrected p < {alpha:g}", corrected, "o", colour(0), colour(0)),
            ("uncorrected only", plain & ~corrected, "o", colour(0), "none"),
            ("neither", ~plain & ~corrected, "x", GREY, GREY),
        ):
            points = rows["layer"][chosen], rows["r2"][chosen]
            axes.plot(*points, marker, ms=4, color=edge, mfc=face, clip_on=False, label=label)
        axes.set(ylabel="Procrustes R²", ylim=(0, 1.03))
        axes.set_title(f"{norms_title(str(norms))} norms", y=1)
        whole_x(axes)
    add_legend(figure)
    return figure


def draw_spectrum(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(4.2, 2.8))
    values = table.pivot(index="layer", columns="rank", values="eigenvalue")
    axes.axhline(0, label="zero", **GUIDE)
    if len(values) == 1:
        style = {"ms": 3, "color": colour(0), "label": f"layer {values.index[0]}"}
        axes.plot(table["rank"], table["eigenvalue"], "o-", **style)
    else:
        curves = [np.column_stack([values.columns, curve]) for curve in values.to_numpy()]
        lines = LineCollection(curves, array=values.index, cmap="viridis", linewidths=0.9)
        axes.add_collection(lines)
        figure.colorbar(lines, label="Layer", ticks=MaxNLocator(5, integer=True))
    axes.set_ylabel("MDS eigenvalue, signed")
    whole_x(axes, "Rank")
    axes.legend(loc="upper right")
    return figure


_MAP = (
    "This is the layer of peak pair accuracy. Where alignment is tested, it is turned onto the "
    "human ratings shown with it. Colour is the human valence of each class's word, where known."
)
FIGURES = (
    FigureSpec("map", f"The classes by classical MDS. {_MAP}", ("map",), partial(draw_map, "MDS")),
    FigureSpec(
        "probe_accuracy",
        "How well probes tell two classes apart: the mean over pairs, and the 10th to 90th "
        "percentile.",
        ("probe_accuracy",),
        draw_accuracy,
    ),
    FigureSpec(
        "alignment",
        "Fit of each layer's MDS map to human valence and arousal, marked by its significance with "
        "and without correction across layers. Valence alone can pass this test.",
        ("alignment_tests",),
        draw_alignment,
    ),
    FigureSpec(
        "spectrum",
        "All eigenvalues of classical MDS, a line for each layer. Negative ones are the part of "
        "the dissimilarities that no Euclidean map can hold.",
        ("spectrum",),
        draw_spectrum,
    ),
    FigureSpec(
        "umap_map", f"The classes by UMAP. {_MAP}", ("umap_map",), partial(draw_map, "UMAP")
    ),
)

"""The map beside the human one, and accuracy, alignment and the spectrum by layer."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affexp.report.figures.labels import (
    OVERHANG,
    add_sentiment_key,
    mark_classes,
    name_points,
    short,
)
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREY, panels

# In inches. Maps are laid out by hand, because names are placed before anything is drawn.
_SIDE, _LEFT, _BELOW, _ABOVE = 3.8, 0.55, 0.8, 0.5
_RATED = ["valence", "arousal"]


def draw_map(method: str, table: pd.DataFrame) -> Figure:
    first, aligned = table.iloc[0], "r2" in table
    width, height = (_LEFT + _SIDE + OVERHANG) * (1 + aligned), _BELOW + _SIDE + _ABOVE
    figure = Figure(figsize=(width, height))
    model, *human = (
        figure.add_axes((left / width, _BELOW / height, _SIDE / width, _SIDE / height))
        for left in (_LEFT, width / 2 + _LEFT)[: 1 + aligned]
    )
    title = f"{method} map of layer {first['layer']}"
    if aligned:
        title += f"\nR² = {first['r2']:.2f}"
        _scatter(model, table, ["x", "y"], title, (f"{method}, turned toward {a}" for a in _RATED))
        rated = table.dropna(subset=_RATED)
        title = f"Human ratings ({short(first['norms'])})\n{len(rated)} of {len(table)} classes"
        _scatter(human[0], rated, _RATED, title, map(str.capitalize, _RATED))
        human[0].locator_params(nbins=5, steps=[1, 2, 5, 10])
    else:
        _scatter(model, table, ["x", "y"], title, (f"{method} {axis}" for axis in (1, 2)))
    model.set(xticks=[], yticks=[])  # a map's units say nothing
    add_sentiment_key(model)
    return figure


def _scatter(
    axes: Axes, table: pd.DataFrame, columns: list[str], title: str, names: Iterable[str]
) -> None:
    """Both axes have one scale, so that distances on the page are true."""
    points = table[columns].to_numpy(float)
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), reach = (low + high) / 2, 0.62 * (high - low).max() or 1
    xlabel, ylabel = names
    axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), xlabel=xlabel, ylabel=ylabel)
    mark_classes(axes, points, table["label"])
    if (named := name_points(axes, points, table["label"])) < len(table):
        axes.set_xlabel(f"{xlabel} ({named} of {len(table)} points named)")
    axes.set_title(title, size=10, y=1)


def draw_accuracy(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels()
    layers = table["layer"]
    axes.plot(layers, table["mean"], "o-", ms=3, color=BLUE, clip_on=False, label="mean")
    axes.vlines(layers, table["p10"], table["p90"], color=BLUE, alpha=0.3, label="80% of pairs")
    axes.axhline(0.5, color=GREY, linewidth=0.8, linestyle=":", label="chance")
    axes.set(xlabel="Layer", ylabel="Pairwise test accuracy", ylim=(None, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1.2, handlelength=1.5)
    return figure


def draw_alignment(tests: pd.DataFrame) -> Figure:
    sets, alpha = tests.groupby("norms", sort=False), tests["alpha"].iloc[0]
    figure, row = panels(len(sets), size=(4.2, 3.0))
    for axes, (norms, rows) in zip(row, sets, strict=True):
        axes.plot(rows["layer"], rows["r2"], color=GREY, linewidth=0.8)
        plain, corrected = rows["p"] < alpha, rows["p_corrected"] < alpha
        for label, chosen, marker, colour, face in (
            (f"corrected p < {alpha:g}", corrected, "o", BLUE, BLUE),
            ("uncorrected only", plain & ~corrected, "o", BLUE, "white"),
            ("neither", ~plain & ~corrected, "x", GREY, GREY),
        ):
            points = rows["layer"][chosen], rows["r2"][chosen]
            axes.plot(*points, marker, ms=4.5, color=colour, mfc=face, label=label)
        axes.set(xlabel="Layer", ylabel="Procrustes R²", ylim=(0, 1.03))
        axes.set_title(f"{short(str(norms))} norms", y=1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    key = row[0].get_legend_handles_labels()
    figure.legend(*key, loc="outside lower center", ncols=3, columnspacing=1, handletextpad=0)
    return figure


def draw_spectrum(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(4.2, 2.8))
    values = table.pivot(index="layer", columns="rank", values="eigenvalue")
    axes.axhline(0, color=GREY, linewidth=0.8, linestyle=":")
    if len(values) == 1:
        axes.plot(table["rank"], table["eigenvalue"], "o-", ms=3, color=BLUE)
        axes.set_title(f"Layer {values.index[0]}")
    else:
        curves = [np.column_stack([values.columns, curve]) for curve in values.to_numpy()]
        lines = LineCollection(curves, array=values.index, cmap="viridis", linewidths=0.9)
        axes.add_collection(lines)
        figure.colorbar(lines, label="Layer", ticks=MaxNLocator(5, integer=True))
    axes.set(xlabel="Rank", ylabel="MDS eigenvalue, signed")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


_MAP = (
    "This is the layer of peak pair accuracy. Where alignment is tested, it is turned onto the "
    "human ratings beside it. Markers show "
    "GoEmotions' sentiment groups, where a label has one."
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

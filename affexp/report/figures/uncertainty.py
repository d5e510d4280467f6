"""Where errors lie, and how well the paper's uncertainty model is calibrated."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREY, VERMILION, panels


def margins(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels()
    layers = table["layer"]
    axes.plot(layers, table["margin_correct"], "o-", ms=3, color=BLUE, label="correct, held out")
    axes.plot(layers, table["margin_error"], "s--", ms=3, color=VERMILION, label="wrong")
    axes.set(xlabel="Layer", ylabel="Mean distance to hyperplane", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def error_drift(table: pd.DataFrame) -> Figure:
    figure, (distance, side) = panels(2)
    for axes, column, level, label in (
        (distance, "error_drift", 0, "Mean signed distance\n(gold label ←  → answer)"),
        (side, "error_answer_side", 0.5, "Share on the answer's side"),
    ):
        axes.axhline(level, color=GREY, linewidth=0.8, linestyle=":")
        axes.plot(table["layer"], table[column], "s-", ms=3, color=VERMILION)
        axes.set(xlabel="Layer", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def reliability(table: pd.DataFrame) -> Figure:
    figure, (curve, counts) = panels(2, size=(3.1, 2.8))
    curve.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":", label="calibrated")
    curve.plot(
        table["confidence"], table["accuracy"], "o-", ms=4, color=BLUE, clip_on=False, label="found"
    )
    curve.set(ylabel="Share of answers that are right", ylim=(0, 1))
    curve.legend(loc="upper left")
    counts.vlines(table["confidence"], 0, table["items"], color=BLUE, linewidth=5)
    counts.set(ylabel="Test items in the bin", ylim=(0, None))
    for axes in (curve, counts):
        axes.set(xlabel="Predicted probability", xlim=(0, 1))
    return figure


FIGURES = (
    FigureSpec(
        "margins",
        "Distance of wrong answers to the hyperplane between their gold label and their answer, "
        "beside that of held-out correct items of the same pairs.",
        ("margins",),
        margins,
    ),
    FigureSpec(
        "error_drift",
        "Where errors lie, layer by layer: below the dotted line they lean to the gold label, "
        "above it to the answer given.",
        ("margins",),
        error_drift,
    ),
    FigureSpec(
        "uncertainty_reliability",
        "Reliability of the paper's uncertainty model, on the pooled test parts of all pairs.",
        ("uncertainty_reliability",),
        reliability,
    ),
)

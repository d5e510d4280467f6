"""Where errors lie, and how well the paper's uncertainty model is calibrated."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.scales import span_at_least, whole_x
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GUIDE, colour, panels


def margins(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels()
    for index, (column, style, label) in enumerate(
        (("margin_correct", "o-", "correct, held out"), ("margin_error", "s--", "wrong"))
    ):
        axes.plot(table["layer"], table[column], style, ms=3, color=colour(index), label=label)
    axes.set_ylabel("Mean distance to hyperplane")
    span_at_least(axes, 0, 0)
    whole_x(axes)
    name_coinciding(axes)
    add_legend(figure)
    return figure


def error_drift(table: pd.DataFrame) -> Figure:
    figure, (distance, side) = panels(2, size=(3.6, 2.6))
    for axes, column, level, label in (
        (distance, "error_drift", 0, "Mean signed distance\n(gold label ←  → answer)"),
        (side, "error_answer_side", 0.5, "Share on the answer's side"),
    ):
        axes.plot(table["layer"], table[column], "s-", ms=3, color=colour(1), label="wrong answers")
        axes.axhline(level, label="no lean", **GUIDE)
        axes.set_ylabel(label)
        whole_x(axes)
    # On the scale of the errors' own distances, of which the drift is what does not cancel.
    span_at_least(distance, table["margin_error"].mean(), 0)
    side.set_ylim(-0.02, 1.02)
    add_legend(figure)
    return figure


def reliability(table: pd.DataFrame) -> Figure:
    figure, (curve, counts) = panels(2, size=(3.1, 2.5))
    curve.plot([0, 1], [0, 1], label="calibrated", **GUIDE)
    style = {"ms": 4, "color": colour(0), "clip_on": False, "label": "found"}
    curve.plot(table["confidence"], table["accuracy"], "o-", **style)
    curve.set(ylabel="Share of answers that are right", ylim=(0, 1))
    curve.legend(loc="upper left")
    counts.vlines(table["confidence"], 0, table["items"], color=colour(0), linewidth=5)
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

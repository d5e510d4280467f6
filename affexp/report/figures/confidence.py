"""Confidence without gold labels, beside the simpler scores."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.rows import name_rows, rows_height
from affexp.report.figures.scales import span_at_least
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GUIDE, colour, panels
from affexp.report.figures.uncertainty import reliability

# Each score's name, its colour's place in the cycle, and its line.
_SCORES = {
    "confidence": ("confidence", 0, "-"),
    "words": ("rival from words", 3, "--"),
    "softmax": ("top probability", 1, (0, (1, 1, 5, 1, 1, 1))),
    "entropy": ("entropy", 2, "-."),
    "base_rate": ("base rate of the answer", 4, ":"),
}
_MARKERS = {
    "words_auc": ("words", "s", 5),
    "auc": ("confidence", "o", 3.5),
    "softmax_auc": ("softmax", "x", 4),
}
_MOST_ANSWERS = 40


def risk_coverage(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(4.4, 3.6))
    for column in table.columns.drop("coverage"):
        label, index, line = _SCORES[column]
        axes.plot(table["coverage"], table[column], ls=line, color=colour(index), label=label)
    axes.set(xlabel="Share of texts kept, most certain first", xlim=(0, 1))
    axes.set_ylabel("Error rate among those kept")
    span_at_least(axes, 0.1, 0, within=(0, 1))
    name_coinciding(axes)
    add_legend(figure)
    return figure


def within_labels(table: pd.DataFrame) -> Figure:
    shown = table.sort_values("items").tail(_MOST_ANSWERS).dropna()
    shown = shown.sort_values("auc", ascending=False)
    figure, (axes,) = panels(size=(4.6, 1.1 + rows_height(len(shown))))
    for column, (score, marker, size) in _MARKERS.items():
        if column in shown:
            label, index, _ = _SCORES[score]
            style = {"ms": size, "color": colour(index), "label": label, "clip_on": False}
            axes.plot(shown[column], range(len(shown)), marker, **style)
    axes.axvline(0.5, label="chance", **GUIDE)
    name_rows(axes, shown["answer"], shown["items"])
    axes.set(xlabel="AUC within this answer", xlim=(0, 1))
    axes.grid(axis="y", linewidth=0.3)
    add_legend(figure)
    return figure


FIGURES = (
    FigureSpec(
        "confidence_reliability",
        "Reliability of the confidence, on items that nothing behind their score has seen.",
        ("confidence_reliability",),
        reliability,
    ),
    FigureSpec(
        "risk_coverage",
        "The error rate when only the most certain answers are kept. Lower is better. "
        "What the activations add is the gap between confidence and its rival.",
        ("risk_coverage",),
        risk_coverage,
    ),
    FigureSpec(
        "confidence_by_label",
        "AUC within each answered label, where no base rate can help, with its number of items. "
        f"At most the {_MOST_ANSWERS} commonest answers are shown.",
        ("confidence_labels",),
        within_labels,
    ),
)

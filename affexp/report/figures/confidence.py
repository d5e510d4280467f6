"""Confidence without gold labels, beside the simpler scores."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREEN, GREY, ORANGE, VERMILION, panels
from affexp.report.figures.uncertainty import reliability

_SCORES = {
    "confidence": ("confidence", BLUE, "-"),
    "words": ("rival from words", ORANGE, "--"),
    "softmax": ("top probability", VERMILION, (0, (1, 1, 5, 1, 1, 1))),
    "entropy": ("entropy", GREEN, "-."),
    "base_rate": ("base rate of the answer", GREY, ":"),
}
_MARKERS = {
    "words_auc": ("words", "s"),
    "auc": ("confidence", "o"),
    "softmax_auc": ("softmax", "x"),
}


def risk_coverage(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(4.4, 3.6))
    for column in table.columns.drop("coverage"):
        label, colour, line = _SCORES[column]
        axes.plot(table["coverage"], table[column], linestyle=line, color=colour, label=label)
    axes.set(xlabel="Share of texts kept, most certain first", xlim=(0, 1))
    axes.set(ylabel="Error rate among those kept", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def within_labels(table: pd.DataFrame) -> Figure:
    shown = table.sort_values("items").tail(40).dropna().sort_values("auc")
    figure, (axes,) = panels(size=(4.6, 1.2 + 0.16 * len(shown)))
    rows = range(len(shown))
    axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle=":")
    for column, (score, marker) in _MARKERS.items():
        if column in shown:
            label, colour, _ = _SCORES[score]
            axes.plot(shown[column], rows, marker, ms=4, color=colour, label=label, clip_on=False)
    names = zip(shown["answer"], shown["items"], strict=True)
    axes.set_yticks(rows, [f"{answer[:30]} ({items:,})" for answer, items in names])
    axes.set(xlabel="AUC among items with this answer", xlim=(0, 1), ylim=(-1, len(shown)))
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper center", ncols=2)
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
        "At most the 40 commonest answers are shown.",
        ("confidence_labels",),
        within_labels,
    ),
)

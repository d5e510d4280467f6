"""The model beside its controls."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREY, panels
from affexp.report.naming import NORMS_SETS

_FEATURES = {
    "model": "Model",
    "tfidf": "TF-IDF",
    "embeddings": "Input embeddings",
    "length": "Text length",
    "shuffled": "Shuffled labels",
}
_COLUMNS = 4
_PER_NORMS = {
    "alignment/{}/best_r2": "Alignment R²",
    "shape/{}/valence_r_median": "Held-out r, valence",
    "shape/{}/arousal_partial_r": "Partial r, arousal",
}
# For each metric that is drawn: its axis label, and the value that marks no effect.
_PANELS = {"probe/peak_accuracy": ("Mean pair accuracy", 0.5)} | {
    template.format(norms): (f"{label}\n{norms}", 0.0)
    for norms in NORMS_SETS
    for template, label in _PER_NORMS.items()
}


def draw_controls(controls: pd.DataFrame) -> Figure:
    features = list(controls["features"].unique())
    shown = [name for name in controls["metric"].unique() if name in _PANELS]
    columns = min(len(shown), _COLUMNS)
    figure, axes = panels(len(shown), columns, size=(2.0 + 1.2 / columns, 2.1))
    for index, (axis, metric) in enumerate(zip(axes, shown, strict=True)):
        label, baseline = _PANELS[metric]
        axis.axvline(baseline, color=GREY, linewidth=0.6, linestyle=":")
        for row in controls[controls["metric"] == metric].itertuples():
            place, colour = features.index(row.features), BLUE if row.features == "model" else GREY
            axis.plot([row.low, row.high], [place, place], color=colour)
            axis.plot(row.value, place, "o", color=colour, markersize=4)
        axis.set_yticks(range(len(features)), [_FEATURES[name] for name in features])
        axis.tick_params(labelleft=index % columns == 0)
        axis.set(xlabel=label, ylim=(len(features) - 0.5, -0.5))
    return figure


FIGURES = (
    FigureSpec(
        "controls",
        "The model beside simpler features of the same items, with bootstrap intervals. The "
        "model's accuracy and R² are those of its best layer, and its r is the median over layers.",
        ("controls",),
        draw_controls,
    ),
)

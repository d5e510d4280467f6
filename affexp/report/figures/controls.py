"""The model beside its controls."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREY, panels

_FEATURES = {
    "model": "Model, best layer",
    "tfidf": "TF-IDF",
    "embeddings": "Input embeddings",
    "length": "Text length",
    "shuffled": "Shuffled labels",
}
# By the last part of a metric's name: its axis label, and the value that marks no effect.
_PANELS = {
    "peak_accuracy": ("Mean pair accuracy", 0.5),
    "best_r2": ("Alignment R²", 0),
    "valence_r": ("Held-out r, valence", 0),
    "arousal_r": ("Held-out r, arousal", 0),
}


def draw_controls(controls: pd.DataFrame) -> Figure:
    features = list(controls["features"].unique())
    shown = [name for name in controls["metric"].unique() if name.split("/")[-1] in _PANELS]
    columns = min(len(shown), len(_PANELS))
    figure, axes = panels(columns, -(-len(shown) // columns), size=(2.0 + 1.2 / columns, 2.1))
    for index, (axis, metric) in enumerate(zip(axes, shown, strict=False)):
        _, *norms, kind = metric.split("/")
        label, baseline = _PANELS[kind]
        axis.axvline(baseline, color=GREY, linewidth=0.6, linestyle=":")
        for row in controls[controls["metric"] == metric].itertuples():
            place, colour = features.index(row.features), BLUE if row.features == "model" else GREY
            axis.plot([row.low, row.high], [place, place], color=colour)
            axis.plot(row.value, place, "o", color=colour, markersize=4)
        axis.set_yticks(range(len(features)), [_FEATURES[name] for name in features])
        axis.tick_params(labelleft=index % columns == 0)
        axis.set(xlabel="\n".join([label, *norms]), ylim=(len(features) - 0.5, -0.5))
    for axis in axes[len(shown) :]:
        axis.remove()
    return figure


FIGURES = (
    FigureSpec(
        "controls",
        "The model beside simpler features of the same items, with bootstrap intervals.",
        ("controls",),
        draw_controls,
    ),
)

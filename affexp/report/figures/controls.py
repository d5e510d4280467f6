"""The model beside its controls."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.definitions import norms_title
from affexp.report.figures.legends import add_legend
from affexp.report.figures.rows import name_rows
from affexp.report.figures.scales import span_at_least
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GREY, GUIDE, colour, panels, printed_width
from affexp.report.naming import NORMS_SETS

FEATURE_TITLES = {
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
# For each metric that is drawn: its axis label, its norms, and the value that marks no effect.
_PANELS = {"probe/peak_accuracy": ("Pair accuracy", "", 0.5)} | {
    template.format(norms): (label, norms, 0.0)
    for norms in NORMS_SETS
    for template, label in _PER_NORMS.items()
}


def draw_controls(controls: pd.DataFrame) -> Figure:
    """On paper, for the first set of norms alone."""
    features = list(controls["features"].unique())
    shown = [name for name in controls["metric"].unique() if name in _PANELS]
    if printed_width():
        sets = [norms for name in shown if (norms := _PANELS[name][1])]
        shown = [name for name in shown if _PANELS[name][1] in ("", *sets[:1])]
    columns = min(len(shown), _COLUMNS)
    figure, all_axes = panels(len(shown), columns, (2.0 + 1.2 / columns, 1.8), narrowest=1.6)
    for axes, metric in zip(all_axes, shown, strict=True):
        label, norms, baseline = _PANELS[metric]
        for row in controls[controls["metric"] == metric].itertuples():
            place, shade = (
                features.index(row.features),
                colour(0) if row.features == "model" else GREY,
            )
            axes.plot(row.value, place, "o", color=shade, markersize=4)
            axes.hlines(place, row.low, row.high, shade)
        # The fit lifts R² above 0 on noise too.
        if not metric.startswith("alignment/"):
            axes.axvline(baseline, label="no effect", **GUIDE)
        span_at_least(axes, 0, baseline, 1, axis="x")
        name_rows(axes, [FEATURE_TITLES[name] for name in features])
        axes.tick_params(labelleft=axes.get_subplotspec().is_first_col())
        axes.set_xlabel(f"{label}\n({norms_title(norms)})" if norms else label)
        axes.locator_params("x", nbins=3, steps=[1, 2.5, 5, 10])
    add_legend(figure)
    return figure


FIGURES = (
    FigureSpec(
        "controls",
        "The model beside simpler features of the same items, with bootstrap intervals where "
        "defined. The model's accuracy and R² are those of its best layer, and its r is the median "
        "over layers.",
        ("controls",),
        draw_controls,
    ),
)

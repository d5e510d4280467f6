"""The dose-response plot of steering."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.legends import add_legend
from affexp.report.figures.scales import span_at_least
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GREY, colour, panels


def dose_response(doses: pd.DataFrame) -> Figure:
    figure, (valence, fluency) = panels(2, size=(3.6, 2.7))
    fitted, detour, random = (
        doses[doses["direction"].str.startswith(name)]
        for name in ("fitted", "through neutral", "random")
    )
    ends = fitted["score_low"], fitted["score_high"]
    valence.fill_between(fitted["strength"], *ends, color=colour(0), alpha=0.2, lw=0)
    for axes, column, name in (
        (valence, "score", "Scorer's probability"),
        (fluency, "perplexity", "Perplexity"),
    ):
        for rows, style, shade, label in (
            (fitted, "o-", colour(0), "fitted direction"),
            (random, "x", GREY, "random directions"),
            (detour, "s", colour(1), "through neutral"),
        ):
            if len(rows):
                axes.plot(rows["strength"], rows[column], style, ms=4, color=shade, label=label)
        axes.set(xlabel="Strength, as a share of the norm", ylabel=name)
        axes.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    valence.set_ylim(-0.02, 1.02)
    span_at_least(fluency, 0, 0)
    add_legend(figure)
    return figure


FIGURES = (
    FigureSpec(
        "steering",
        "Valence of the steered texts, and their perplexity under the unsteered model. "
        "Positive strengths point toward the target; "
        "0 is no steering. The band is the interval of the mean.",
        ("steering_doses",),
        dose_response,
    ),
)

"""The dose-response plot of steering."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREY, VERMILION, panels


def dose_response(doses: pd.DataFrame) -> Figure:
    figure, (valence, fluency) = panels(2)
    fitted, detour, random = (
        doses[doses["direction"].str.startswith(name)]
        for name in ("fitted", "through neutral", "random")
    )
    valence.fill_between(
        fitted["strength"], fitted["score_low"], fitted["score_high"], color=BLUE, alpha=0.2, lw=0
    )
    for axes, column, label in (
        (valence, "score", "Scorer's probability"),
        (fluency, "perplexity", "Perplexity"),
    ):
        axes.plot(fitted["strength"], fitted[column], "o-", color=BLUE, label="Fitted direction")
        axes.plot(random["strength"], random[column], "x", color=GREY, label="Random directions")
        if len(detour):
            axes.plot(
                detour["strength"], detour[column], "s", color=VERMILION, label="Through neutral"
            )
        axes.set(xlabel="Strength, as a share of the activation norm", ylabel=label)
    valence.set_ylim(-0.02, 1.02)
    fluency.set_ylim(bottom=0)
    figure.legend(*valence.get_legend_handles_labels(), loc="outside upper center", ncols=3)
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

"""The shape tests by layer, and the ratings predicted for held-out emotions."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREEN, GREY, PURPLE, VERMILION, panels

# Open markers of falling size stay visible where p-values coincide.
_STYLES = ((BLUE, "o", 6), (VERMILION, "s", 4), (GREEN, "^", 3), (PURPLE, "D", 2))


def draw_tests(tests: pd.DataFrame) -> Figure:
    sets = tests.groupby("norms", sort=False)
    figure, axes = panels(len(sets), size=(4.2, 3.0))
    alpha = tests["alpha"].iloc[0]
    styles = dict(zip(tests["effect"].unique(), cycle(_STYLES), strict=False))
    ticks = [tick for tick in (1, 0.1, 0.01, 0.001, 1e-4, 1e-5) if tick > tests["p"].min() / 10]
    for axis, (norms, rows) in zip(axes, sets, strict=True):
        for effect, line in rows.groupby("effect", sort=False):
            label, (colour, marker, size) = str(effect).capitalize(), styles[effect]
            style = {"marker": marker, "markersize": size, "fillstyle": "none", "linewidth": 1}
            axis.plot(line["layer"], line["p_corrected"], color=colour, label=label, **style)
        axis.axhline(alpha, color=GREY, linewidth=0.8, linestyle="--", label=f"p = {alpha:g}")
        axis.set(title=f"{norms} norms", xlabel="Layer", ylabel="Corrected p", yscale="log")
        axis.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axis.set_ylim(1.3, min(tests["p_corrected"].min(), alpha) / 2)
        axis.yaxis.set_minor_locator(NullLocator())
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    key = {line.get_label(): line for axis in axes for line in axis.lines}
    figure.legend(key.values(), key, loc="outside lower center", ncols=3)
    return figure


def draw_held_out(held_out: pd.DataFrame) -> Figure:
    fits = held_out.groupby(["norms", "axis"], sort=False)
    figure, axes = panels(len(fits), 2, size=(4.4, 3.8))
    for axis, (_, rows) in zip(axes, fits, strict=True):
        first = rows.iloc[0]
        middle = rows["rating"].mean()
        axis.axline((middle, middle), slope=1, color=GREY, linewidth=0.6, linestyle=":")
        axis.scatter(rows["rating"], rows["predicted"], color=BLUE, s=14)
        axis.set(
            title=f"Layer {first['layer']}: r = {first['r']:.2f}",
            xlabel=f"Human {first['axis']} ({first['norms']})",
            ylabel=f"Predicted {first['axis']}, emotion held out",
        )
    return figure


FIGURES = (
    FigureSpec(
        "shape_tests",
        "Tests of each rating on the class means, corrected across layers. Points above the line "
        "are significant.",
        ("shape_tests",),
        draw_tests,
    ),
    FigureSpec(
        "beyond_words_tests",
        "The same tests after word counts and length are regressed out of every vector.",
        ("beyond_words_tests",),
        draw_tests,
    ),
    FigureSpec(
        "shape_held_out",
        "Each emotion's rating as predicted from the other emotions, in the median layer. Ratings "
        "are departures from the others' mean; partial arousal is what valence leaves of arousal.",
        ("shape_held_out",),
        draw_held_out,
    ),
)

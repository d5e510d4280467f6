"""The shape tests by layer, and the ratings predicted for held-out emotions."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from affexp.report.definitions import norms_title
from affexp.report.figures.labels import name_points
from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.scales import whole_x
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GUIDE, colour, panels, printed_width
from affexp.report.figures.text import short

# Open markers of falling size stay visible where p-values coincide.
_MARKERS = (("o", 6), ("s", 4), ("^", 3), ("D", 2))


def draw_tests(tests: pd.DataFrame) -> Figure:
    sets, alpha = tests.groupby("norms", sort=False), tests["alpha"].iloc[0]
    figure, all_axes = panels(len(sets), min(len(sets), 3), size=(4.2, 3.0))
    effects = list(tests["effect"].unique())
    lowest = min(tests["p_corrected"].min(), alpha / 10) / 2
    ticks = [tick for tick in (1, 0.1, 0.01, 0.001, 1e-4, 1e-5) if tick >= lowest]
    for axes, (norms, rows) in zip(all_axes, sets, strict=True):
        for effect, line in rows.groupby("effect", sort=False):
            index = effects.index(effect)
            marker, size = _MARKERS[index % len(_MARKERS)]
            style = {"marker": marker, "ms": size, "fillstyle": "none", "color": colour(index)}
            axes.plot(line["layer"], line["p_corrected"], lw=1, label=short(str(effect)), **style)
        axes.axhline(alpha, label=f"p = {alpha:g}", **GUIDE)
        axes.set(ylabel="Corrected p", yscale="log", ylim=(1.3, lowest))
        axes.set_title(f"{norms_title(str(norms))} norms", y=1)
        axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.yaxis.set_minor_locator(NullLocator())
        whole_x(axes)
        name_coinciding(axes)
    add_legend(figure)
    return figure


def draw_held_out(held_out: pd.DataFrame) -> Figure:
    """On paper, for the first set of norms alone: more would leave no room for names."""
    if printed_width():
        held_out = held_out[held_out["norms"] == held_out["norms"].iloc[0]]
    fits, named = held_out.groupby(["norms", "axis"], sort=False), []
    figure, all_axes = panels(len(fits), 2, size=(4.4, 3.7), narrowest=2.5)
    for axes, (_, rows) in zip(all_axes, fits, strict=True):
        first, points = rows.iloc[0], rows[["rating", "predicted"]].to_numpy(float)
        ends = rows["rating"].min(), rows["rating"].max()
        # The diagonal keeps the ratings' range in view, however little the predictions vary.
        axes.plot(ends, ends, label="predicted = rated", **GUIDE)
        axes.plot(*points.T, "o", ms=4, mew=0, color=colour(0))
        axes.margins(0.14, 0.08)
        axes.set_title(f"Layer {first['layer']}: r = {first['r']:.2f}", y=1)
        axes.set_xlabel(f"{norms_title(first['norms'])} {first['axis']}")
        axes.set_ylabel(f"Predicted {first['axis']}, emotion held out")
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
        named.append((axes, points, rows["label"]))
    add_legend(figure)
    name_points(figure, named)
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
        "Tests of each rating on the class means, after word counts and length are regressed out "
        "of every vector. Points above the line are significant, corrected across layers.",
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

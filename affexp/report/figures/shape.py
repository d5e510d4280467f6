"""The shape tests by layer, and the ratings predicted for held-out emotions."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLUE, GREEN, GREY, VERMILION, panels

# Open markers of falling size stay visible where p-values coincide.
_EFFECTS = {
    "valence": ("Valence", BLUE, "o", 6),
    "curvature": ("Curvature", VERMILION, "s", 4),
    "arousal": ("Arousal", GREEN, "^", 3),
}


def draw_tests(tests: pd.DataFrame) -> Figure:
    sets = tests.groupby("norms", sort=False)
    figure, axes = panels(len(sets), size=(4.2, 3.0))
    alpha = tests["alpha"].iloc[0]
    ticks = [tick for tick in (1, 0.1, 0.01, 0.001, 1e-4, 1e-5) if tick > tests["p"].min() / 10]
    for axis, (norms, rows) in zip(axes, sets, strict=True):
        for effect, line in rows.groupby("effect", sort=False):
            label, colour, marker, size = _EFFECTS[str(effect)]
            style = {"marker": marker, "markersize": size, "fillstyle": "none", "linewidth": 1}
            axis.plot(line["layer"], line["p_corrected"], color=colour, label=label, **style)
        axis.axhline(alpha, color=GREY, linewidth=0.8, linestyle="--", label=f"p = {alpha:g}")
        axis.set(title=f"{norms} norms", xlabel="Layer", ylabel="Corrected p", yscale="log")
        axis.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axis.set_ylim(1.3, min(tests["p_corrected"].min(), alpha) / 2)
        axis.yaxis.set_minor_locator(NullLocator())
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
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
        "Tests of valence, curvature and arousal on the class means, corrected across layers. "
        "Points above the line are significant.",
        ("shape_tests",),
        draw_tests,
    ),
    FigureSpec(
        "shape_held_out",
        "Each emotion's rating as predicted from the other emotions, in the best layer.",
        ("shape_held_out",),
        draw_held_out,
    ),
)

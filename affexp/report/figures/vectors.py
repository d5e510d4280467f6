"""The figures of emotion vectors: cosines, accuracy, components and the steering matrix."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from affexp.report.figures.labels import name_points, short
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION, panels

# Beyond this many labels, a matrix's cells shrink rather than its figure growing.
_FULL_SIZE = 60
_RIVALS = {
    "words": ("TF-IDF", VERMILION, "--"),
    "embeddings": ("input embeddings", GREEN, "-."),
    "length": ("length", ORANGE, "--"),
    "chance": ("chance", GREY, ":"),
}


def draw_matrix(
    column: str, titles: tuple[str, str, str], cells: pd.DataFrame, labels: pd.DataFrame
) -> Figure:
    """`cells` lists the matrix row by row, in the order of `labels`. Clusters get a frame."""
    count = len(labels)
    values = cells[column].to_numpy().reshape(count, count)
    side = 2.2 + 0.12 * min(count, _FULL_SIZE)
    figure, (axes,) = panels(size=(side + 0.8, side))
    reach = np.abs(values).max() or 1
    image = axes.imshow(values, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    names, size = [short(label) for label in labels["label"]], 7.5 * min(1, _FULL_SIZE / count)
    axes.set_xticks(range(count), names, rotation=90, size=size)
    axes.set_yticks(range(count), names, size=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for rows in labels.groupby("cluster").indices.values():
        corner = (rows[0] - 0.5,) * 2
        frame = Rectangle(corner, len(rows), len(rows), fill=False, color=BLACK, lw=0.8)
        axes.add_patch(frame).set_clip_on(False)
    axes.set(ylabel=titles[0], xlabel=titles[1], title=f"Layer {labels['layer'].iloc[0]}")
    figure.colorbar(image, label=titles[2], shrink=0.6)
    return figure


def draw_accuracy(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(4.4, 3.2))
    axes.plot(table["layer"], table["accuracy"], "o-", ms=3, color=BLUE, label="vectors")
    for column, (name, colour, style) in _RIVALS.items():
        if column in table:
            axes.axhline(table[column].iloc[0], color=colour, ls=style, lw=1, label=name)
    axes.set(xlabel="Layer", ylabel="Held-out accuracy", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1.2)
    return figure


def draw_components(tests: pd.DataFrame, labels: pd.DataFrame) -> Figure:
    """For the primary norms, which come first."""
    norms, layer = tests["norms"].iloc[0], labels["layer"].iloc[0]
    ratings = tests[tests["norms"] == norms].groupby("rating", sort=False)
    figure, row = panels(2 * len(ratings), columns=2, size=(4.6, 4.0))
    named = []
    for (rating, rows), points, curves in zip(ratings, row[::2], row[1::2], strict=True):
        rows = rows.assign(size=rows["r"].abs())
        for number, one in rows.groupby("component"):
            colour = (BLUE, VERMILION, GREEN, ORANGE)[int(str(number)) - 1]
            curves.plot(one["layer"], one["size"], "o-", ms=2.5, color=colour, label=f"PC{number}")
        curves.axvline(layer, color=GREY, lw=0.8, ls=":")
        curves.set(xlabel="Layer", ylabel=f"|r| with {rating}", ylim=(0, 1))
        curves.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        best = rows[rows["layer"] == layer].nlargest(1, "size").iloc[0]
        if rating in labels and labels["norms"].iloc[0] == norms:
            rated = labels.dropna(subset=rating)
            places = rated[[rating, f"pc{best['component']}"]].to_numpy(float, copy=True)
            places[:, 1] *= np.sign(best["r"]) or 1
            points.plot(*places.T, "o", ms=4, mew=0, color=BLUE)
            named.append((points, places, rated["label"]))
        points.margins(0.15)
        points.set(
            xlabel=f"Human {rating} ({short(norms)})",
            ylabel=f"PC{best['component']}, {best['variance']:.0%} of the variance",
            title=f"Layer {layer}: |r| = {best['size']:.2f}",
            yticks=[],
        )
    row[1].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=1)
    # Names are placed on the page, so the layout must be final.
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for arguments in named:
        name_points(*arguments)
    return figure


FIGURES = (
    FigureSpec(
        "vector_cosines",
        "Cosines between the emotion vectors. Frames mark the clusters, which describe and are "
        "not tested.",
        ("vector_cosines", "vector_labels"),
        partial(draw_matrix, "cosine", ("", "", "Cosine")),
    ),
    FigureSpec(
        "vector_steering",
        "How each emotion's vector changes the log-probability of each emotion's word after the "
        "prompts. A vector that works raises the diagonal. Frames mark the vectors' clusters.",
        ("vector_steering", "vector_labels"),
        partial(draw_matrix, "shift", ("Steered toward", "Word", "Change in log-probability")),
    ),
    FigureSpec(
        "vector_components",
        "Left: the best of the vectors' first four principal components against each rating. "
        "Right: all four in every layer. The best of so many is high by chance too, so read the "
        "corrected p in vector_components.csv.",
        ("vector_components", "vector_labels"),
        draw_components,
    ),
    FigureSpec(
        "vector_accuracy",
        "How often a held-out text projects most on its own emotion's vector, beside the same "
        "rule on what needs no layer of the model.",
        ("vector_accuracy",),
        draw_accuracy,
    ),
)

"""The figures of emotion vectors: cosines, accuracy, components and the steering matrix."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from affexp.report.definitions import norms_title
from affexp.report.figures.labels import name_points
from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.ratings import rival_lines
from affexp.report.figures.rows import name_columns, name_rows, rows_height
from affexp.report.figures.scales import whole_x
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GUIDE, colour, ink, panels


def draw_matrix(
    column: str, titles: tuple[str, str, str], cells: pd.DataFrame, labels: pd.DataFrame
) -> Figure:
    """`cells` lists the matrix row by row, in the order of `labels`. Clusters get a frame."""
    count = len(labels)
    values = cells[column].to_numpy().reshape(count, count)
    height = 2.3 + rows_height(count)
    figure, (axes,) = panels(size=(max(height, 3.4), height))
    reach = np.abs(values).max() or 1
    image = axes.imshow(
        values, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="none"
    )
    axes.set_ylabel(titles[0])
    axes.set_title(f"Layer {labels['layer'].iloc[0]}", y=1)
    name_rows(axes, labels["label"])
    name_columns(axes, labels["label"], titles[1], 0.75 if figure.get_figwidth() > 5 else 0.6)
    axes.spines[:].set_visible(False)
    for rows in labels.groupby("cluster").indices.values():
        corner = (rows[0] - 0.5,) * 2
        frame = Rectangle(corner, len(rows), len(rows), fill=False, color=ink(), lw=0.8)
        axes.add_patch(frame).set_clip_on(False)
    shrink = min(0.9, 2.6 / figure.get_figwidth())
    bar = figure.colorbar(image, label=titles[2], location="bottom", shrink=shrink, pad=0.02)
    bar.ax.locator_params(nbins=4)
    return figure


def draw_accuracy(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(size=(4.4, 3.2))
    axes.plot(table["layer"], table["accuracy"], "o-", ms=3, color=colour(0), label="vectors")
    rival_lines(axes, table.iloc[0].to_dict())
    axes.axhline(table["chance"].iloc[0], label="chance", **GUIDE)
    axes.set(ylabel="Held-out accuracy", ylim=(0, 1.03))
    whole_x(axes)
    name_coinciding(axes)
    add_legend(figure)
    return figure


def draw_components(tests: pd.DataFrame, labels: pd.DataFrame) -> Figure:
    """For the primary norms, which come first."""
    norms, layer = tests["norms"].iloc[0], labels["layer"].iloc[0]
    ratings = list(tests[tests["norms"] == norms].groupby("rating", sort=False))
    figure, all_axes = panels(2 * len(ratings), columns=2, size=(4.6, 3.6), narrowest=2.5)
    grid, named = all_axes[0].get_gridspec(), []
    if grid.ncols == 1:
        grid.set_height_ratios([3, 1] * len(ratings))
    for (rating, rows), points, curves in zip(ratings, all_axes[::2], all_axes[1::2], strict=True):
        rows = rows.assign(size=rows["r"].abs())
        for number, one in rows.groupby("component"):
            style = {"ms": 2.5, "color": colour(int(str(number)) - 1), "label": f"PC{number}"}
            curves.plot(one["layer"], one["size"], "o-", **style)
        curves.axvline(layer, label="shown layer", **GUIDE)
        curves.set(ylabel=f"|r|, {rating}", ylim=(0, 1))
        whole_x(curves)
        best = rows[rows["layer"] == layer].nlargest(1, "size").iloc[0]
        if rating in labels and labels["norms"].iloc[0] == norms:
            rated = labels.dropna(subset=rating)
            places = rated[[rating, f"pc{best['component']}"]].to_numpy(float, copy=True)
            places[:, 1] *= np.sign(best["r"]) or 1
            points.plot(*places.T, "o", ms=4, mew=0, color=colour(0))
            named.append((points, places, rated["label"]))
        points.margins(0.15)
        points.set_title(f"Layer {layer}: |r| = {best['size']:.2f}", y=1)
        points.set_xlabel(f"{norms_title(norms)} {rating}")
        points.set(ylabel=f"PC{best['component']}, {best['variance']:.0%} of variance", yticks=[])
    add_legend(figure)
    name_points(figure, named)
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
        "The best of the vectors' first four principal components against each rating, and "
        "all four in every layer. The best of so many is high by chance too, so read the "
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

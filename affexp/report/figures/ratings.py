"""Ratings of single texts, as the activations predict them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from affexp.analyses.ratings.names import rating_title
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLACK, BLUE, GREEN, GREY, ORANGE, panels

MOST_RATINGS = 12
_RIVALS = {
    "words": ("words (TF-IDF)", ORANGE, "--"),
    "embeddings": ("input embeddings", GREEN, "-."),
    "length": ("length", GREY, ":"),
}


def rival_lines(axes: Any, values: Mapping[Any, float], suffix: str = "") -> None:
    """A level line for each rival that has a value under its name and this suffix."""
    for name, (label, colour, line) in _RIVALS.items():
        if name + suffix in values:
            axes.axhline(values[name + suffix], color=colour, linestyle=line, lw=1.2, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def by_layer(table: pd.DataFrame) -> Figure:
    figure, each = _per_rating(table)
    drawn = table.filter(regex="^r_|_r$").drop(columns="partial_r").to_numpy()
    low, high = drawn.min(initial=0), drawn.max(initial=0)
    for axes, rows in each:
        axes.fill_between(
            rows["layer"], rows["r_low"], rows["r_high"], color=BLUE, alpha=0.15, lw=0
        )
        axes.plot(rows["layer"], rows["r"], ".-", color=BLUE, label="one layer")
        axes.axhline(rows["blend_r"].iloc[0], color=BLACK, lw=0.8, label="layers blended")
        rival_lines(axes, rows.iloc[0].to_dict(), "_r")
        axes.set(xlabel="Layer", ylabel="Held-out r", ylim=(low - 0.03, high + 0.03))
    legend = each[0][0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=min(5, 2 * len(each)))
    return figure


def against_rated(table: pd.DataFrame) -> Figure:
    figure, each = _per_rating(table)
    for axes, rows in each:
        ends = rows["rated"].min(), rows["rated"].max()
        axes.plot(rows["rated"], rows["predicted"], ".", color=BLUE, **_dots(len(rows)))
        axes.plot(ends, ends, color=GREY, lw=0.8, linestyle=":")
        axes.set(xlabel="Rated", ylabel="Predicted, held out", aspect="equal")
    return figure


def plane(table: pd.DataFrame) -> Figure:
    figure, both = panels(2, size=(4.2, 3.4))
    # In a file that is sorted by rating, one end would otherwise cover the other.
    rows = table.sample(frac=1, random_state=0)
    for axes, axis in zip(both, ("valence", "arousal"), strict=True):
        low, high = rows[f"rated_{axis}"].quantile([0.01, 0.99])
        dots = axes.scatter(
            *(rows[name] for name in ("valence", "arousal")),
            c=rows[f"rated_{axis}"],
            s=_dots(len(rows))["ms"] ** 2 / 2,
            cmap="coolwarm_r" if axis == "valence" else "viridis",
            vmin=low,
            vmax=high,
            lw=0,
            rasterized=True,
        )
        figure.colorbar(dots, ax=axes, label=f"Rated {axis}", extend="both")
        axes.set(xlabel="Predicted valence", ylabel="Predicted arousal")
    return figure


def _per_rating(table: pd.DataFrame) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    ratings = list(table.groupby("rating", sort=False))[:MOST_RATINGS]
    figure, all_axes = panels(len(ratings), min(len(ratings), 3), (3.2, 3.0))
    for axes, (name, _) in zip(all_axes, ratings, strict=True):
        axes.set_title(rating_title(str(name))[:40])
    return figure, [(axes, rows) for axes, (_, rows) in zip(all_axes, ratings, strict=True)]


def _dots(count: int) -> dict[str, Any]:
    """Smaller and fainter, the more there are."""
    size = float(np.clip(300 / count**0.5, 3, 6))
    return {
        "ms": size,
        "mew": 0,
        "alpha": float(np.clip(20 / count**0.5, 0.1, 0.8)),
        "rasterized": True,
    }


FIGURES = (
    FigureSpec(
        "ratings_by_layer",
        "Each rating's held-out correlation by layer, with its interval over groups, beside the "
        f"same fit without the model's layers. At most {MOST_RATINGS} ratings are shown.",
        ("ratings_layers",),
        by_layer,
    ),
    FigureSpec(
        "ratings_predicted",
        "Each text's held-out prediction against its rating. Predictions lie closer to the mean "
        "than the dotted diagonal, as any regression's do.",
        ("ratings_predictions",),
        against_rated,
    ),
    FigureSpec(
        "ratings_plane",
        "The texts on the plane of their held-out valence and arousal, coloured by their ratings.",
        ("ratings_plane",),
        plane,
    ),
)

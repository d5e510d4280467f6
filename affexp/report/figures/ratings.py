"""Ratings of single texts, as the activations predict them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affexp.analyses.ratings.names import rating_title
from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.scales import span_at_least, whole_x
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GUIDE, colour, ink, panels
from affexp.report.figures.text import fitted
from affexp.report.figures.valence import VALENCE_COLOURS

MOST_RATINGS = 12
# Each rival's name, its colour's place in the cycle, and its line.
_RIVALS = {
    "words": ("words (TF-IDF)", 3, "--"),
    "embeddings": ("input embeddings", 2, "-."),
    "length": ("length", 4, (0, (3, 1, 1, 1, 1, 1))),
}


def rival_lines(axes: Axes, values: Mapping[Any, float], suffix: str = "") -> None:
    """A level line for each rival that has a value under its name and this suffix."""
    for name, (label, index, line) in _RIVALS.items():
        if name + suffix in values:
            axes.axhline(values[name + suffix], color=colour(index), ls=line, lw=1.2, label=label)
            # A level line outside the present limits would not widen them.
            axes.update_datalim([(0, values[name + suffix])], updatex=False)


def per_rating(table: pd.DataFrame) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    """A figure with a titled panel for each `rating`, and each panel with its rows."""
    ratings = list(table.groupby("rating", sort=False))[:MOST_RATINGS]
    size = (4.4, 3.2) if len(ratings) == 1 else (3.2, 2.7)
    figure, all_axes = panels(len(ratings), min(len(ratings), 3), size)
    room = 72 * figure.get_figwidth() / all_axes[0].get_gridspec().ncols - 45
    for axes, (name, _) in zip(all_axes, ratings, strict=True):
        axes.set_title(fitted(rating_title(str(name)) or "Shared labels", room), y=1)
    return figure, [(axes, rows) for axes, (_, rows) in zip(all_axes, ratings, strict=True)]


def by_layer(table: pd.DataFrame) -> Figure:
    figure, each = per_rating(table)
    drawn = table.filter(regex="^r_|_r$").drop(columns="partial_r").to_numpy()
    for axes, rows in each:
        ends = rows["r_low"], rows["r_high"]
        axes.fill_between(rows["layer"], *ends, color=colour(0), alpha=0.15, lw=0)
        axes.plot(rows["layer"], rows["r"], ".-", color=colour(0), label="one layer")
        axes.axhline(rows["blend_r"].iloc[0], color=ink(), lw=0.8, label="layers blended")
        rival_lines(axes, rows.iloc[0].to_dict(), "_r")
        span_at_least(axes, 0.5, 0, np.nanmin(drawn), np.nanmax(drawn), within=(-1, 1))
        axes.set_ylabel("Held-out r")
        whole_x(axes)
        name_coinciding(axes)
    add_legend(figure)
    return figure


def against_rated(table: pd.DataFrame) -> Figure:
    figure, each = per_rating(table)
    for axes, rows in each:
        ends = rows["rated"].min(), rows["rated"].max()
        axes.plot(rows["rated"], rows["predicted"], ".", color=colour(0), **_dots(len(rows)))
        axes.plot(ends, ends, label="predicted = rated", **GUIDE)
        axes.set(xlabel="Rated", ylabel="Predicted")
    add_legend(figure)
    return figure


def plane(table: pd.DataFrame) -> Figure:
    figure, both = panels(2, size=(4.2, 3.2), narrowest=2.5)
    # In a file that is sorted by rating, one end would otherwise cover the other.
    rows = table.sample(frac=1, random_state=0)
    for axes, axis in zip(both, ("valence", "arousal"), strict=True):
        low, high = rows[f"rated_{axis}"].quantile([0.01, 0.99])
        dots = axes.scatter(
            *(rows[name] for name in ("valence", "arousal")),
            c=rows[f"rated_{axis}"],
            s=_dots(len(rows))["ms"] ** 2 / 2,
            cmap=VALENCE_COLOURS if axis == "valence" else "viridis",
            vmin=low,
            vmax=high,
            lw=0,
            rasterized=True,
        )
        figure.colorbar(dots, ax=axes, label=f"Rated {axis}", extend="both")
        axes.set(xlabel="Predicted valence", ylabel="Predicted arousal")
    return figure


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

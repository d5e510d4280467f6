"""How the run's readouts fare on a second corpus."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.legends import add_legend, name_coinciding
from affexp.report.figures.ratings import per_rating, rival_lines
from affexp.report.figures.rows import name_columns, name_rows, rows_height
from affexp.report.figures.scales import span_at_least, whole_x
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import GUIDE, colour, ink, panels

_MOST_LABELS = 40


def by_layer(table: pd.DataFrame) -> Figure:
    figure, each = per_rating(table)
    for axes, rows in each:
        chosen, is_rating = rows[rows["chosen"]], bool(rows["rating"].iloc[0])
        axes.plot(rows["layer"], rows["value"], ".-", color=colour(0), label="one layer")
        style = {"color": ink(), "mfc": "none", "ms": 8, "label": "chosen on the first corpus"}
        axes.plot(chosen["layer"], chosen["value"], "o", **style)
        rival_lines(axes, rows.iloc[0].to_dict())
        span_at_least(axes, 0, 0 if is_rating else 0.5, 1)
        axes.set_ylabel(f"{'r' if is_rating else 'Macro AUC'}, second corpus")
        whole_x(axes)
        name_coinciding(axes)
    add_legend(figure)
    return figure


def by_label(labels: pd.DataFrame, cosines: pd.DataFrame) -> Figure:
    shown = labels.sort_values("items").tail(_MOST_LABELS).sort_values("auc", ascending=False)
    height = 2.2 + rows_height(len(shown))
    figure, (left, right) = panels(2, size=(max(0.7 * height, 3.4), height), narrowest=1)
    left.get_gridspec().set_width_ratios([2, 3] if figure.get_figwidth() < 5 else [1, 2.5])
    for column, marker, size, index, label in (
        ("words_auc", "s", 5, 3, "words"),
        ("auc", "o", 3.5, 0, "activations"),
    ):
        if column in shown:
            style = {"ms": size, "color": colour(index), "label": label, "clip_on": False}
            left.plot(shown[column], range(len(shown)), marker, **style)
    left.axvline(0.5, label="chance", **GUIDE)
    name_rows(left, shown["label"], shown["items"])
    left.set(xlabel="AUC in the\nsecond corpus", xlim=(0, 1))
    left.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    left.grid(axis="y", linewidth=0.3)
    matrix = cosines.pivot(index="label", columns="second_label", values="cosine")
    matrix = matrix.loc[shown["label"], shown["label"]]
    image = right.imshow(matrix, "RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="none")
    right.set_yticks([])
    name_columns(right, shown["label"], "Second corpus", 0.53 if figure.get_figwidth() > 5 else 0.3)
    figure.colorbar(
        image,
        ax=right,
        label="Cosine",
        location="bottom",
        ticks=[-1, 0, 1],
        pad=0.02,
        fraction=0.03,
    )
    add_legend(figure)
    return figure


FIGURES = (
    FigureSpec(
        "transfer_by_layer",
        "Readouts that were fitted on the run's corpus and frozen, scored on the second, beside "
        "the same fit without the model's layers. Chance is 0.5 for the AUC, and 0 for r.",
        ("transfer_layers",),
        by_layer,
    ),
    FigureSpec(
        "transfer_by_label",
        "In the chosen layer: each label's AUC with its number of texts, and the cosines between "
        "the vectors of the first corpus (rows) and the second. "
        f"At most the {_MOST_LABELS} commonest labels are shown.",
        ("transfer_labels", "transfer_cosines"),
        by_label,
    ),
)

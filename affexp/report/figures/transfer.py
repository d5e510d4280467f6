"""How the run's readouts fare on a second corpus."""

import pandas as pd
from matplotlib.figure import Figure

from affexp.report.figures.ratings import MOST_RATINGS, rival_lines
from affexp.report.figures.spec import FigureSpec
from affexp.report.figures.style import BLACK, BLUE, GREY, ORANGE, panels

_MOST_LABELS = 40


def by_layer(table: pd.DataFrame) -> Figure:
    tasks = list(table.groupby("rating", sort=False))[:MOST_RATINGS]
    figure, all_axes = panels(
        len(tasks), min(len(tasks), 3), (4.4 if len(tasks) == 1 else 3.2, 3.2)
    )
    for axes, (rating, rows) in zip(all_axes, tasks, strict=True):
        chosen = rows[rows["chosen"]]
        axes.plot(rows["layer"], rows["value"], ".-", color=BLUE, label="one layer")
        axes.plot(
            chosen["layer"],
            chosen["value"],
            "o",
            color=BLACK,
            mfc="none",
            ms=8,
            label="chosen on the first corpus",
        )
        rival_lines(axes, rows.iloc[0].to_dict())
        # Draws nothing, but keeps chance and the ceiling in view.
        axes.update_datalim([(rows["layer"].iloc[0], y) for y in (0 if rating else 0.5, 1)])
        axes.autoscale_view()
        axes.set(title=str(rating)[:40] or "Labels", xlabel="Layer")
        axes.set_ylabel(f"{'r' if rating else 'Macro AUC'} in the second corpus")
    legend = all_axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=min(5, len(tasks) + 1))
    return figure


def by_label(labels: pd.DataFrame, cosines: pd.DataFrame) -> Figure:
    shown = labels.sort_values("items").tail(_MOST_LABELS).sort_values("auc", ascending=False)
    height = 2.2 + 0.14 * len(shown)
    figure, (left, right) = panels(2, size=(max(height * 0.8, 3.8), height))
    rows, names = range(len(shown)), [label[:30] for label in shown["label"]]
    left.axvline(0.5, color=GREY, linewidth=0.8, linestyle=":")
    left.plot(shown["auc"], rows, "o", ms=4, color=BLUE, label="activations", clip_on=False)
    if "words_auc" in shown:
        left.plot(shown["words_auc"], rows, "s", ms=4, color=ORANGE, label="words", clip_on=False)
    left.set_yticks(
        rows, [f"{name} ({n:,})" for name, n in zip(names, shown["items"], strict=True)]
    )
    left.set(xlabel="AUC in the second corpus", xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5))
    left.grid(axis="y", linewidth=0.3)
    left.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    matrix = cosines.pivot(index="label", columns="second_label", values="cosine")
    matrix = matrix.loc[shown["label"], shown["label"]]
    image = right.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    right.set_xticks(rows, names, rotation=90, fontsize=7)
    right.set_yticks(rows, names, fontsize=7)
    right.set(xlabel="Second corpus", ylabel="First corpus")
    figure.colorbar(image, ax=right, label="Cosine")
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
        f"the two corpora's vectors. At most the {_MOST_LABELS} commonest labels are shown.",
        ("transfer_labels", "transfer_cosines"),
        by_label,
    ),
)

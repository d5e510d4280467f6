"""What names a figure's lines: its legend, and a note where curves hide each other."""

from collections.abc import Mapping

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from affexp.report.figures.text import text_width, wrapped

# As a share of the panel: curves that are never further apart look like one.
_APART = 0.01


def add_legend(figure: Figure, entries: Mapping[str, Artist] | None = None) -> None:
    """One legend above all panels, in as many columns as the figure's width holds.

    Args:
        figure: A figure from `panels`.
        entries: Handles by their labels; by default, all labelled artists of all panels.
    """
    if entries is None:
        found = (axes.get_legend_handles_labels() for axes in figure.axes)
        entries = {label: one for pair in found for one, label in zip(*pair, strict=True)}
    if not entries:
        return
    size = FontProperties(size=rcParams["legend.fontsize"]).get_size_in_points()
    gap = size * rcParams["legend.columnspacing"]
    handle = size * (rcParams["legend.handlelength"] + rcParams["legend.handletextpad"])
    room = 72 * figure.get_figwidth() - 2 * size
    labels = [wrapped(label, room - handle, size) for label in entries]
    widths = np.array([text_width(label, size) + handle + gap for label in labels])
    columns = max(
        count
        for count in range(1, len(labels) + 1)
        if count == 1 or sum(map(max, np.array_split(widths, count))) - gap <= room
    )
    figure.legend(entries.values(), labels, loc="outside upper center", ncols=columns)


def coinciding(axes: Axes) -> list[list[str]]:
    """The labels of each group of a panel's curves that look like one, under its present limits."""
    axes.get_ylim()  # applies a pending autoscale
    groups: list[tuple[np.ndarray, list[str]]] = []
    for line in axes.lines:
        label = str(line.get_label())
        points = (line.get_transform() - axes.transAxes).transform(line.get_xydata())
        if label.startswith("_") or not np.isfinite(points).all(axis=1).any():
            continue
        for first, labels in groups:
            if first.shape == points.shape and np.allclose(first, points, 0, _APART, True):
                labels.append(label)
                break
        else:
            groups.append((points, [label]))
    return [labels for _, labels in groups if len(labels) > 1]


def name_coinciding(axes: Axes) -> None:
    """Say under the x axis which labelled curves coincide. Call it when the limits are set."""
    notes = [f"Coinciding: {' ≈ '.join(labels)}" for labels in coinciding(axes)]
    room = 72 * axes.bbox.width / axes.figure.dpi
    lines = [axes.get_xlabel(), *(wrapped(note, room) for note in notes)]
    axes.set_xlabel("\n".join(filter(None, lines)))

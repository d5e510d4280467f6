"""Points that stand for classes: their markers, and names that keep clear of each other."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from affexp.data.goemotions import SENTIMENT
from affexp.report.figures.style import BLUE, GREEN, GREY, VERMILION

MAX_NAMES, MAX_CHARACTERS, FONT_SIZE = 40, 22, 8
_GROUPS = {
    "positive": (BLUE, "o"),
    "negative": (VERMILION, "v"),
    "ambiguous": (GREEN, "D"),
    "other": (GREY, "s"),
}
# In points: half a marker, the space around a name, and the gaps to try between the two.
_RADIUS, _PADDING, _GAPS = 3.0, 1.5, np.array([3.5, 9, 15, 22, 30, 40, 52])
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def short(name: str) -> str:
    """One printable line. The middle is cut, since long names often differ only at the end."""
    line = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    half = MAX_CHARACTERS // 2
    return line if len(line) <= MAX_CHARACTERS else f"{line[:half]}…{line[1 - half :]}"


def mark_classes(axes: Axes, points: np.ndarray, labels: Iterable[str]) -> None:
    groups = np.array([SENTIMENT.get(label, "other") for label in labels])
    for group, (colour, marker) in _GROUPS.items():
        if (members := groups == group).any():
            axes.plot(*points[members].T, marker, color=colour, ms=5, mew=0, label=group)


def add_sentiment_key(axes: Axes) -> None:
    handles, groups = axes.get_legend_handles_labels()
    if groups != ["other"]:
        axes.figure.legend(handles, groups, loc="lower center", ncols=4, handletextpad=0)


def name_points(axes: Axes, points: np.ndarray, labels: Iterable[str]) -> int:
    """Name the points for which there is room, and count them. `axes` must not change after."""
    names, font = [short(label) for label in labels], FontProperties(size=FONT_SIZE)
    to_points = 72 / axes.figure.dpi
    centres = axes.transData.transform(points) * to_points
    widths = [text_to_path.get_text_width_height_descent(name, font, False)[0] for name in names]
    halves = np.column_stack([widths, np.full(len(names), FONT_SIZE)]) / 2 + _PADDING
    places = _place(centres, halves, axes.bbox.get_points() * to_points)
    to_data, leaders = axes.transData.inverted(), []
    for index, (middle, edge) in places.items():
        x, y = to_data.transform(middle / to_points)
        axes.text(x, y, names[index], size=FONT_SIZE, ha="center", va="center")
        if np.hypot(*(edge - centres[index])) > _GAPS[:2].mean():
            leaders.append([points[index], to_data.transform(edge / to_points)])
    axes.add_collection(LineCollection(leaders, colors=GREY, lw=0.5, zorder=1), autolim=False)
    return len(places)


def _place(
    centres: np.ndarray, halves: np.ndarray, frame: np.ndarray
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Each name's middle, and the spot on its edge that faces its point."""
    crowding = np.exp(-np.linalg.norm(centres[:, None] - centres, axis=2) / 25).sum(axis=1)
    # Of too many points the loneliest are named; of those, the most crowded choose first.
    order = np.argsort(crowding, kind="stable")[:MAX_NAMES][::-1]
    gaps = np.repeat(_GAPS, len(_DIRECTIONS))
    directions = np.tile(_DIRECTIONS, (len(_GAPS), 1))
    sides = np.clip(directions * 1.5, -1, 1)
    along = np.linspace(0.25, 1, 6)[:, None]
    taken, reach, places = centres, np.full_like(centres, _RADIUS), {}
    for index in order:
        centre, half = centres[index], halves[index]
        edges = centre + directions * gaps[:, None]
        middles = edges + sides * half
        clearance = (np.abs(middles[:, None] - taken) - half - reach).max(axis=2)
        inside = ((middles - half >= frame[0]) & (middles + half <= frame[1])).all(axis=1)
        free = np.flatnonzero(inside & (clearance.min(axis=1) >= 0))
        if not len(free):
            continue
        leaders = centre + along * (edges[free, None] - centre)
        others = np.arange(len(taken)) != index
        crossed = np.abs(leaders[:, :, None] - taken[others]) < reach[others]
        # A name that touches another point would be read as that point's.
        rivals = (clearance[free, : len(centres)] < _RADIUS).sum(
            axis=1, where=others[: len(centres)]
        )
        best = np.argmin(gaps[free] + 20 * crossed.all(axis=3).any(axis=1).sum(axis=1) + 7 * rivals)
        places[int(index)] = middles[free[best]], edges[free[best]]
        taken = np.vstack([taken, middles[free[best]], leaders[best, :-1]])
        reach = np.vstack([reach, half, np.zeros((len(along) - 1, 2))])
    return places

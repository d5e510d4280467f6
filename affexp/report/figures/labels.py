"""Names of points that keep clear of each other."""

from collections.abc import Iterable
from operator import itemgetter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from affexp.report.figures.style import GREY, small
from affexp.report.figures.text import short, text_width

MAX_NAMES = 40
# In points: half a marker, the space around a name, and the gaps to try between the two.
_RADIUS, _PADDING, _GAPS = 3.0, 1.0, np.array([3.5, 9, 15, 22, 30, 40, 52, 66])
_LINE_FROM = 5  # a wider gap gets a line from the point to its name
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# By point: the middle of its name, and the spot on the name's edge that faces the point.
_Places = dict[int, tuple[np.ndarray, np.ndarray]]


def name_points(figure: Figure, panels: Iterable[tuple[Axes, np.ndarray, Iterable[str]]]) -> None:
    """Name each panel's points as far as there is room. Its x label says if some are left out.

    Names are placed on the page, so this fixes the layout, and must come last.
    """
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine("none")
    for axes, points, labels in panels:
        axes.apply_aspect()
        if (named := _name(axes, points, [short(label) for label in labels])) < len(points):
            axes.set_xlabel(f"{axes.get_xlabel()} ({named} of {len(points)} named)")


def _name(axes: Axes, points: np.ndarray, names: list[str]) -> int:
    size, to_points = small(), 72 / axes.figure.dpi
    centres = axes.transData.transform(points) * to_points
    widths = [text_width(name, size) for name in names]
    halves = np.column_stack([widths, np.full(len(names), size)]) / 2 + _PADDING
    places = _place(centres, halves, axes.bbox.get_points() * to_points)
    to_data, leaders = axes.transData.inverted(), []
    for index, (middle, edge) in places.items():
        x, y = to_data.transform(middle / to_points)
        axes.text(x, y, names[index], size=size, ha="center", va="center")
        if np.hypot(*(edge - centres[index])) > _LINE_FROM:
            leaders.append([points[index], to_data.transform(edge / to_points)])
    axes.add_collection(LineCollection(leaders, colors=GREY, lw=0.5, zorder=1), autolim=False)
    return len(places)


def _place(centres: np.ndarray, halves: np.ndarray, frame: np.ndarray) -> _Places:
    """The best of a few greedy passes. Of too many points, the loneliest are named."""
    crowding = np.exp(-np.linalg.norm(centres[:, None] - centres, axis=2) / 25).sum(axis=1)
    chosen, passes = np.argsort(crowding, kind="stable")[:MAX_NAMES], []
    for priority in (-crowding, *centres.T, *-centres.T):
        order = chosen[np.argsort(priority[chosen], kind="stable")]
        places, crossings = _place_in_order(centres, halves, frame, order)
        passes.append(((len(chosen) - len(places), crossings), places))
        if passes[-1][0] == (0, 0):
            break
    return min(passes, key=itemgetter(0))[1]


def _place_in_order(
    centres: np.ndarray, halves: np.ndarray, frame: np.ndarray, order: np.ndarray
) -> tuple[_Places, int]:
    """Also counts the names and points that lines to names run through."""
    steps = (_GAPS[:, None, None] * _DIRECTIONS).reshape(-1, 2)
    directions = np.tile(_DIRECTIONS, (len(_GAPS), 1))
    sides, along = np.clip(directions * 1.5, -1, 1), np.linspace(0.2, 1, 9)[:, None]
    taken, reach, lines = centres, np.full_like(centres, _RADIUS), np.empty((0, 2))
    places, crossings = {}, 0
    for index in order:
        centre, half = centres[index], halves[index]
        middles = np.clip(centre + steps + sides * half, frame[0] + half, frame[1] - half)
        edges = np.clip(centre, middles - half, middles + half)
        gaps = np.hypot(*(edges - centre).T).round(1).clip(min=_GAPS[0])
        blocked = _within(middles, taken, half + reach) + _within(middles, lines, half)
        if not len(free := np.flatnonzero(blocked == 0)):
            continue
        leaders = centre + along * (edges[free, None] - centre)
        others = np.delete(taken, index, axis=0), np.delete(reach, index, axis=0)
        crossed = _within(leaders, *others).max(axis=1) * (gaps[free] > _LINE_FROM)
        # A name that touches another point would be read as that point's.
        rivals = _within(middles[free], np.delete(centres, index, axis=0), half + 2 * _RADIUS)
        best = np.argmin(gaps[free] + 40 * crossed + 7 * rivals)
        places[int(index)] = middles[free[best]], edges[free[best]]
        taken, reach = np.vstack([taken, middles[free[best]]]), np.vstack([reach, half])
        lines, crossings = np.vstack([lines, leaders[best]]), crossings + crossed[best]
    return places, crossings


def _within(spots: np.ndarray, boxes: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """How many boxes, given by their middles and half sizes, hold each of `spots[..., 2]`."""
    x, y = (np.abs(spots[..., i, None] - boxes[:, i]) < halves[..., i] for i in (0, 1))
    return (x & y).sum(axis=-1)

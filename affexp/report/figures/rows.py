"""Figures with a row for each class, so that names cannot collide however close the values are."""

import math
from collections.abc import Iterable

from matplotlib.axes import Axes

from affexp.report.figures.style import printed_width, small
from affexp.report.figures.text import fitted, short

# As many rows as a page holds.
MOST_ROWS = 50
# A row's height: in inches for `panels`, and as a multiple of its type's size.
_ROW, _PITCH = 0.14, 1.2


def rows_height(count: int) -> float:
    """The height that `panels` needs for this many rows, without the labels around them."""
    return _ROW * min(max(count, 4), MOST_ROWS)


def name_rows(axes: Axes, labels: Iterable[str], counts: Iterable[int] | None = None) -> None:
    """Name the rows 0, 1, … from the top, each with its number of items if `counts` is given.

    Of more than MOST_ROWS, a screen shows all in smaller type, and paper every second or third.
    """
    names = _names(axes, labels)
    if counts is not None:
        names = [f"{name} ({count:,})" for name, count in zip(names, counts, strict=True)]
    step = math.ceil(len(names) / MOST_ROWS) if printed_width() else 1
    axes.set_yticks(range(0, len(names), step), names[::step], size=_size(len(names)))
    axes.tick_params("y", length=0)
    axes.set_ylim(len(names) - 0.5, -0.5)
    if step > 1:
        axes.set_ylabel(f"{axes.get_ylabel()} ({len(names[::step])} of {len(names)} named)".strip())


def name_columns(axes: Axes, labels: Iterable[str], title: str, share: float) -> None:
    """Name a square matrix's columns, if that fits in this share of the figure's width."""
    names = _names(axes, labels)
    size = _size(len(names))
    if len(names) * size * _PITCH <= share * axes.figure.bbox.width * 72 / axes.figure.dpi:
        axes.set_xticks(range(len(names)), names, rotation=90, size=size)
        axes.set_xlabel(title)
    else:
        axes.set(xticks=[], xlabel=f"{title or 'Columns'},\nin the rows' order")
    axes.tick_params("x", length=0)


def _names(axes: Axes, labels: Iterable[str]) -> list[str]:
    room = min(0.28 * axes.figure.bbox.width * 72 / axes.figure.dpi, 12 * small())
    return [fitted(short(label), room, small()) for label in labels]


def _size(count: int) -> float:
    return small() * (1 if printed_width() else min(1, MOST_ROWS / count))

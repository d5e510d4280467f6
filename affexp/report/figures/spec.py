"""How a figure is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class FigureSpec:
    """A figure. `draw` takes the named tables, in order, and depends on nothing else.

    The figure is made whenever a run has all those tables, and drawn once for the same content.
    """

    name: str
    caption: str
    tables: tuple[str, ...]
    draw: Callable[..., "Figure"]

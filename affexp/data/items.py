"""Labelled texts as a source holds them, before labels are named, merged and capped."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Items:
    """`place` says where an item came from."""

    texts: tuple[str, ...]
    labels: tuple[str, ...]
    place: Callable[[int], str]
    notices: tuple[str, ...] = ()

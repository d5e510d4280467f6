"""Labelled texts as a source holds them, before labels are named, merged and capped."""

from collections.abc import Callable
from dataclasses import dataclass

from affexp.data.origins import Origins


@dataclass(frozen=True, eq=False)
class Items:
    """`place(item)` says in words where an item came from, for messages.

    `groups` holds the cells of `dataset.group_column`, which may be private.
    """

    texts: tuple[str, ...]
    labels: tuple[str, ...]
    place: Callable[[int], str]
    origins: Origins
    notices: tuple[str, ...] = ()
    groups: tuple[str, ...] | None = None

"""Texts as a source holds them, before labels are named, merged and capped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from affexp.data.origins import Origins


@dataclass(frozen=True)
class GroupColumn:
    """Each item's group as written, which may be private, and its `source` for messages."""

    source: str
    values: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Items:
    """A source's texts, with their `labels`, their `ratings` by name, or both.

    `place(item)` says in words where an item came from, for messages.
    """

    texts: tuple[str, ...]
    labels: tuple[str, ...] | None
    place: Callable[[int], str]
    origins: Origins
    notices: tuple[str, ...] = ()
    groups: GroupColumn | None = None
    ratings: Mapping[str, np.ndarray] = field(default_factory=dict)

"""The TOML files, read: each topic's entries, and the search for the one that a key matches."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from affexp.report.definitions.fields import FIELD, key_pattern

# In the reference's order.
TOPICS = (
    *("answers", "shape", "geometry", "umap", "controls", "uncertainty", "confidence"),
    *("ratings", "transfer", "steering", "vectors", "similarity"),
)


@dataclass(frozen=True)
class Entry:
    """One definition as it is written, with its fields.

    `style` is a format specification, or `count`, `items`, `layers`, `share` or `p`. `interval`
    says how the metric's `_low` and `_high` are found, if it has them. Only a table has `columns`.
    """

    key: str
    name: str
    text: str
    topic: str = ""
    label: str = ""
    style: str = ".3f"
    interval: str = ""
    columns: tuple["Entry", ...] = field(default=(), repr=False)


@cache
def entries(kind: str) -> tuple[Entry, ...]:
    """All entries of one kind: `metric`, `claim` or `table`."""
    return tuple(
        Entry(key, topic=topic["title"], **values | {"columns": _columns(values)})
        for topic in map(_read, TOPICS)
        for key, values in topic.get(kind, {}).items()
    )


@cache
def common_columns() -> tuple[Entry, ...]:
    """The columns that mean the same in every table."""
    return _columns(_read("columns"))


def topic_titles() -> list[str]:
    return [_read(topic)["title"] for topic in TOPICS]


def find(key: str, among: Iterable[Entry]) -> tuple[Entry, dict[str, str]] | None:
    """The entry that spells out the most of this key, and the values of its fields."""
    matches = [(entry, found) for entry in among if (found := _pattern(entry.key).fullmatch(key))]
    if not matches:
        return None
    entry, found = max(matches, key=lambda match: len(FIELD.sub("", match[0].key)))
    return entry, found.groupdict()


_pattern = cache(key_pattern)


def _columns(table: Mapping[str, Any]) -> tuple[Entry, ...]:
    return tuple(Entry(key, *words) for key, words in table.get("columns", {}).items())


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))

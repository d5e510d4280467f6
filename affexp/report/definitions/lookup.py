"""From a key to its definition."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from affexp.report.definitions.entries import Entry, common_columns, entries, find
from affexp.report.definitions.fields import FIELDS, filled

_STYLES = {"count": ".4g", "layers": ".4g", "items": ",.0f", "share": ".1%", "p": ".3g"}
_ENDS = {"low": "lower", "high": "upper"}


@dataclass(frozen=True)
class Definition:
    """What a metric, claim, table or column is.

    `name` stands alone, and `label` is shorter, for use under its group's heading. `text` and
    `interval` are plain sentences with code in backticks; `text` is empty for what a user's own
    analysis made. `style` is a format specification. One that `counts_layers` reads "3 of 12".
    """

    key: str
    name: str
    label: str
    text: str = ""
    topic: str = ""
    style: str = ".5g"
    interval: str = ""
    counts_layers: bool = False

    def show(self, value: float) -> str:
        """The value as the pages and the console write it."""
        return format(value, self.style)


def undefined(key: str) -> Definition:
    """The stand-in for something of the user's own, which goes by its key."""
    return Definition(key, key, key)


@cache
def describe(key: str) -> Definition:
    """The definition of a metric.

    Args:
        key: A key of metrics.json, or `layer/` and a column of layers.csv. An unknown one is taken
            to be the user's own.

    Example:
        describe("alignment/glasgow/best_r2").name  # "Best alignment R² (Glasgow)"
    """
    stem, _, end = key.rpartition("_")
    if end in _ENDS and (whole := describe(stem)).interval:
        suffix = f", {_ENDS[end]} end"
        text = f"The {_ENDS[end]} end of the interval at level 1 − `analysis.alpha`."
        name, label = whole.name + suffix, whole.label + suffix
        return Definition(key, name, label, text, whole.topic, whole.style)
    return _defined(key, entries("metric"))


def describe_claim(claim: str, norms: str = "") -> Definition:
    """A claim as a sentence, and when it is supported. `norms` is the set behind it, if any."""
    plain = _defined(claim, entries("claim"))
    rated = _defined(f"{claim} ({norms})", entries("claim"))
    return replace(rated, key=claim) if norms and rated.text and not plain.text else plain


def describe_table(table: str) -> Definition:
    """A table's name, and what its rows are."""
    return _defined(table, entries("table"))


def describe_column(table: str, column: str) -> Definition:
    """A column's name, and what it holds."""
    found = find(table, entries("table"))
    return _defined(column, (*found[0].columns, *common_columns()) if found else ())


def _defined(key: str, among: Iterable[Entry]) -> Definition:
    if (found := find(key, among)) is None:
        return undefined(key)
    entry, values = found
    titles = {field: FIELDS[field].title(value) for field, value in values.items()}
    if "metric" in values:
        # A control's metric is the model's, under another name. A control has a single layer.
        if not (inner := describe(values["metric"])).text:
            return undefined(key)
        name = filled(entry.name, titles | {"metric": inner.name})
        return replace(
            inner, key=key, name=name, label=name, topic=entry.topic, counts_layers=False
        )
    name, label, text = (
        filled(words, titles) for words in (entry.name, entry.label or entry.name, entry.text)
    )
    style = _STYLES.get(entry.style, entry.style)
    counts_layers = entry.style == "layers"
    return Definition(key, name, label, text, entry.topic, style, entry.interval, counts_layers)

"""Which items count toward a class, and how many it needs."""

from collections.abc import Mapping

import numpy as np

from affexp.data.corpus import NO_ANSWER
from affexp.settings import Settings
from affexp.study.activations import Activations

Counts = Mapping[str, int]

_PAPERS_COUNT = 100
# Enough for a map, so a long tail of rarer labels need not lower the threshold.
_LEADING_CLASSES = 15


def eligible_items(readings: Activations, items: str) -> np.ndarray:
    """The mask of `analysis.items`. An answer that names no label is left out of every choice."""
    answered = np.ones(len(readings.gold), bool)
    if readings.answers is not None:
        answered = readings.answers != NO_ANSWER
    return {
        "correct": readings.correct,
        "all": answered,
        "incorrect": answered & ~readings.correct,
    }[items]


def eligible_counts(readings: Activations, items: str) -> dict[str, int]:
    """Each label's count of `eligible_items`."""
    gold = readings.gold[eligible_items(readings, items)]
    counts = np.bincount(gold, minlength=len(readings.labels))
    return dict(zip(readings.labels, counts.tolist(), strict=True))


def needed_count(counts: Counts, settings: Settings) -> int:
    """The eligible items that a class needs, given each label's count of them.

    `auto` takes half the median of the 15 largest classes, at most 100 and at least twice the
    folds. It yields to `analysis.items_per_class`, asks only twice the folds of classes that
    `analysis.classes` names, and falls as low as the folds to keep two classes.
    """
    analysis, folds = settings.analysis, settings.protocol.folds
    if analysis.min_class_count != "auto":
        return max(analysis.min_class_count, analysis.items_per_class or 0)
    if analysis.items_per_class:
        return analysis.items_per_class
    sizes, needed = largest_first(counts, settings), 2 * folds
    leading = [size for size in sizes[:_LEADING_CLASSES] if size >= needed]
    if leading and analysis.classes is None:
        needed = max(needed, min(_PAPERS_COUNT, int(np.median(leading)) // 2))
    return max(folds, min(needed, sizes[1]))


def large_enough(counts: Counts, settings: Settings) -> dict[str, int]:
    """The counts of the wanted classes that reach `needed_count`."""
    needed, wants = needed_count(counts, settings), settings.analysis.wants
    return {label: count for label, count in counts.items() if wants(label) and count >= needed}


def largest_first(counts: Counts, settings: Settings) -> list[int]:
    """The counts of the wanted classes in falling order, padded with zeros to at least two."""
    sizes = [count for label, count in counts.items() if settings.analysis.wants(label)]
    return sorted(sizes, reverse=True) + [0] * (2 - len(sizes))


def deciding_key(settings: Settings) -> str:
    """The setting that gives `needed_count`, as `key=value`."""
    least, per_class = settings.analysis.min_class_count, settings.analysis.items_per_class
    if per_class and (least == "auto" or per_class > least):
        return f"analysis.items_per_class={per_class}"
    return f"analysis.min_class_count={least}"

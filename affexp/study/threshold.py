"""How many items a class needs, and what to change where too few classes have them."""

from collections.abc import Mapping

import numpy as np

from affexp.settings import Settings

Counts = Mapping[str, int]

_PAPERS_COUNT = 100
# Enough for a map, so a long tail of rarer labels need not lower the threshold.
_LEADING_CLASSES = 15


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


def advice(counts: Counts, settings: Settings, others: tuple[str, ...] = ()) -> str:
    """A sentence on how to keep two classes. `others` are the caller's own remedies."""
    analysis, second = settings.analysis, largest_first(counts, settings)[1]
    limits = {
        "analysis.min_class_count": analysis.min_class_count,
        "analysis.items_per_class": analysis.items_per_class,
        "protocol.folds": settings.protocol.folds,
    }
    too_high = [key for key, limit in limits.items() if isinstance(limit, int) and limit > second]
    remedies = [f"lower {' and '.join(too_high)} to {second} or less"] if second >= 2 else []
    remedies += others
    if analysis.classes and sum(count > second for count in counts.values()) >= 2:
        remedies.append("name larger classes in analysis.classes")
    if (settings.dataset.max_per_class or np.inf) < needed_count(counts, settings):
        remedies.append("raise dataset.max_per_class")
    sentence = ", or ".join(remedies) or "use data with more items in each class"
    return f"{sentence[0].upper()}{sentence[1:]}."

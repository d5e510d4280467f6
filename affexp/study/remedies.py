"""What to change where too few classes are kept. Only remedies that would work are named."""

from dataclasses import replace

import numpy as np

from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.threshold import (
    Counts,
    eligible_counts,
    eligible_items,
    large_enough,
    largest_first,
    needed_count,
)
from affexp.study.unmatched import mostly_unmatched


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


def more_classes(readings: Activations, settings: Settings) -> str:
    """A sentence on how to keep more classes, which names only changes that would."""
    analysis = settings.analysis

    def kept(**changes: object) -> int:
        other = analysis.model_copy(update=changes)
        counts = eligible_counts(readings, other.items)
        return len(large_enough(counts, settings.model_copy(update={"analysis": other})))

    least = settings.protocol.folds
    changes: dict[str, dict[str, object]] = {
        f"lower analysis.min_class_count (as far as {least})": {"min_class_count": least},
        "lower analysis.items_per_class": {"items_per_class": analysis.items_per_class and least},
        "set analysis.items=all": {"items": "all"},
        "name more labels in analysis.classes": {"classes": None},
    }
    remedies = [remedy for remedy, change in changes.items() if kept(**change) > kept()]
    if not remedies:
        return "Use data with more classes, or with more items in each."
    return f"To keep more classes, {', or '.join(remedies)}."


def fewer_folds(settings: Settings) -> str:
    """A sentence on how to get a class into every fold."""
    if settings.protocol.folds > 2:
        return "Lower protocol.folds."
    return "Add items from other groups to these classes."


def too_few(readings: Activations, settings: Settings) -> str:
    """Why fewer than two classes are large enough, with the remedies that would keep two."""

    def suffice(source: Activations, items: str) -> bool:
        return len(large_enough(eligible_counts(source, items), settings)) >= 2

    items = settings.analysis.items
    counts = eligible_counts(readings, items)
    first, second = largest_first(counts, settings)[:2]
    reason = (
        f"fewer than two classes have {needed_count(counts, settings)} items under "
        f"analysis.items={items}; the two largest have {first} and {second}."
    )
    unmatched = int((~eligible_items(readings, "all")).sum())
    wrote = settings.protocol.answer != "score" and settings.dataset.name != "features"
    if wrote and readings.answers is not None and mostly_unmatched(readings.answers):
        return (
            f"too few answers name a label. Left out are {unmatched:,} items whose answer names "
            f"none, of {len(readings.gold):,}. Set protocol.answer=score."
        )
    if unmatched:
        reason += f" Left out are {unmatched:,} items whose answer names no label."
    others: tuple[str, ...] = ()
    if suffice(readings, "all"):
        others = ("set analysis.items=all",)
    elif unmatched and suffice(replace(readings, answers=None), "all"):
        remedy = "set protocol.answer=score" if wrote else "leave the predictions out"
        others = (remedy + ("" if items == "all" else " and set analysis.items=all"),)
    return f"{reason} {advice(counts, settings, others)}"

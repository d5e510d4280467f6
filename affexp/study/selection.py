"""Which items and classes are analysed, and the folds that every split shares."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from affexp.cache import content_key
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.balancing import balanced_folds
from affexp.study.threshold import advice, deciding_key, large_enough, largest_first, needed_count
from affexp.study.unmatched import mostly_unmatched

# How a run's provenance names the folds of a user's groups, which a loaded run deals again.
BALANCED = "balanced"
NO_LABELS = "the corpus has ratings but no labels."


@dataclass(frozen=True, eq=False)
class Selection:
    """The kept classes, sorted by name.

    `members[i]` lists class i's items in a seeded order, so its first m are a random sample.
    `label_index[i]` is its place in `Activations.labels`. `folds` covers every item that was read,
    kept or not: a probe that is tested on fold f has seen no item of fold f. A class had to have
    `needed` items. `unsplittable` names those that do, but were left out as some fold has none.
    """

    classes: tuple[str, ...]
    label_index: np.ndarray
    members: tuple[np.ndarray, ...]
    folds: np.ndarray
    fold_count: int
    test_folds: tuple[int, ...]
    needed: int
    unsplittable: tuple[str, ...] = ()

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """Every pair of kept classes, as indices into `classes`."""
        return list(combinations(range(len(self.classes)), 2))

    @cached_property
    def key(self) -> str:
        """A hash of the classes, their items and the folds."""
        return content_key(self.classes, self.members, self.folds, self.test_folds)

    def pair_sample(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        """Both classes' items, equally many in each fold, so that chance is exactly one half."""
        counts = np.minimum(self._fold_sizes[first], self._fold_sizes[second])
        return self._leading(first, counts), self._leading(second, counts)

    def _leading(self, index: int, counts: np.ndarray) -> np.ndarray:
        items = self.members[index]
        return items[self._ranks[index] < counts[self.folds[items]]]

    @cached_property
    def _fold_sizes(self) -> list[np.ndarray]:
        return [np.bincount(self.folds[items], minlength=self.fold_count) for items in self.members]

    @cached_property
    def _ranks(self) -> list[np.ndarray]:
        return [_rank_within(self.folds[items]) for items in self.members]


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


def folds_and_order(readings: Activations, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Every item's fold, and the seeded order of all items from which classes are sampled."""
    draw = np.random.default_rng(settings.seed)
    # A corpus without labels is dealt as one class.
    gold = readings.gold.clip(0)
    stratum = 2 * gold + readings.correct
    groups, fold_count = readings.groups, settings.protocol.folds
    if readings.grouped:
        folds = balanced_folds(groups, gold, stratum, fold_count, draw)
    else:
        folds = deal_folds(groups, stratum, fold_count, draw)
    return folds, draw.permutation(len(folds))


def select(readings: Activations, settings: Settings) -> Selection:
    """The classes and items to analyse. Raises Undefined where fewer than two classes are kept."""
    if not readings.labels:
        raise Undefined(NO_LABELS)
    analysis, fold_count = settings.analysis, settings.protocol.folds
    folds, shuffled = folds_and_order(readings, settings)
    eligible = shuffled[eligible_items(readings, analysis.items)[shuffled]]
    counts = eligible_counts(readings, analysis.items)
    kept = large_enough(counts, settings)
    if len(kept) < 2:
        raise Undefined(_too_few(readings, settings))
    members = {}
    for index, name in enumerate(readings.labels):
        items = eligible[readings.gold[eligible] == index]
        # Taking the folds in turn keeps every leading sample stratified.
        items = items[np.lexsort((folds[items], _rank_within(folds[items])))]
        if name in kept:
            members[index] = items[: analysis.items_per_class]
    spread = {
        index: items for index, items in members.items() if len(set(folds[items])) == fold_count
    }
    if len(spread) < 2:
        raise Undefined(
            f"fewer than two classes have items in all {fold_count} folds: they are too small, or "
            "lie in too few groups (writers, subjects or copies of a text). "
            + _fewer_folds(settings)
        )
    return Selection(
        classes=tuple(readings.labels[index] for index in spread),
        label_index=np.array(list(spread)),
        members=tuple(spread.values()),
        folds=folds,
        fold_count=fold_count,
        test_folds=tuple(range(fold_count if settings.protocol.cross_validate else 1)),
        needed=needed_count(counts, settings),
        unsplittable=tuple(readings.labels[index] for index in members if index not in spread),
    )


def describe(selection: Selection, labels: tuple[str, ...], settings: Settings) -> str:
    """A notice of the classes that were kept, and of the threshold that chose them."""
    sizes = sorted({len(items) for items in selection.members})
    counts = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
    notice = (
        f"Kept {len(selection.classes)} of {len(labels)} classes, with {counts} items each. "
        f"A class needs {selection.needed:,} ({deciding_key(settings)})."
    )
    if dropped := [label for label in labels if label not in selection.classes]:
        notice += f" Not kept: {', '.join(dropped)}."
    if selection.unsplittable:
        notice += (
            f" Some fold has no item of {', '.join(selection.unsplittable)}. "
            f"{_fewer_folds(settings)}"
        )
    return notice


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


def _fewer_folds(settings: Settings) -> str:
    if settings.protocol.folds > 2:
        return "Lower protocol.folds."
    return "Add items from other groups to these classes."


def _too_few(readings: Activations, settings: Settings) -> str:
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


def deal_folds(
    groups: np.ndarray, stratum: np.ndarray, fold_count: int, draw: np.random.Generator
) -> np.ndarray:
    """Each item's fold, from 0. Whole groups are dealt to the folds in turn, in each stratum.

    Groups that mix strata, as a subject's trials do, are dealt as one stratum of their own.
    """
    _, first_item, group = np.unique(groups, return_index=True, return_inverse=True)
    group_stratum = stratum[first_item]
    group_stratum[group[stratum != group_stratum[group]]] = -1
    order = draw.permutation(len(first_item))
    group_fold = np.empty(len(order), int)
    group_fold[order] = _rank_within(group_stratum[order]) % fold_count
    return group_fold[group]


def _rank_within(values: np.ndarray) -> np.ndarray:
    """For each entry, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    ranks = np.empty(len(values), int)
    ranks[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return ranks

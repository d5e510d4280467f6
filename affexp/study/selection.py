"""Which items and classes are analysed, and the folds that every split shares."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from affexp.cache import content_key
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.settings import Settings
from affexp.study.activations import Activations


@dataclass(frozen=True, eq=False)
class Selection:
    """The kept classes, sorted by name.

    `members[i]` lists class i's items in a seeded order, so its first m are a random sample.
    `label_index[i]` is its place in `Activations.labels`. `folds` covers every item that was read,
    kept or not: a probe that is tested on fold f has seen no item of fold f. `unsplittable` names
    the classes that are large enough, but were left out because some fold has none of their items.
    """

    classes: tuple[str, ...]
    label_index: np.ndarray
    members: tuple[np.ndarray, ...]
    folds: np.ndarray
    fold_count: int
    test_folds: tuple[int, ...]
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


def folds_and_order(readings: Activations, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Every item's fold, and the seeded order of all items from which classes are sampled."""
    draw = np.random.default_rng(settings.seed)
    stratum = 2 * readings.gold + readings.correct
    folds = deal_folds(readings.groups, stratum, settings.protocol.folds, draw)
    return folds, draw.permutation(len(folds))


def select(readings: Activations, settings: Settings) -> Selection:
    """The classes and items to analyse. Raises Undefined where fewer than two classes are kept."""
    analysis, fold_count = settings.analysis, settings.protocol.folds
    folds, shuffled = folds_and_order(readings, settings)
    eligible = shuffled[eligible_items(readings, analysis.items)[shuffled]]
    needed = analysis.needed_count
    members = {}
    for index, name in enumerate(readings.labels):
        items = eligible[readings.gold[eligible] == index]
        # Taking the folds in turn keeps every leading sample stratified.
        items = items[np.lexsort((folds[items], _rank_within(folds[items])))]
        if analysis.keeps(name, len(items)):
            members[index] = items[: analysis.items_per_class]
    spread = {
        index: items for index, items in members.items() if len(set(folds[items])) == fold_count
    }
    if len(members) < 2:
        counts = np.sort(np.bincount(readings.gold[eligible], minlength=2))
        key = "min_class_count" if needed == analysis.min_class_count else "items_per_class"
        raise Undefined(
            f"fewer than two classes have {needed} items under analysis.items={analysis.items}; "
            f"the two largest have {counts[-1]} and {counts[-2]}. Lower analysis.{key}"
            + ("." if analysis.items == "all" else ", or set analysis.items=all.")
        )
    if len(spread) < 2:
        raise Undefined(
            f"fewer than two classes have items in all {fold_count} folds, since a subject's "
            "trials and a text's copies stay in one fold. Lower protocol.folds."
        )
    return Selection(
        classes=tuple(readings.labels[index] for index in spread),
        label_index=np.array(list(spread)),
        members=tuple(spread.values()),
        folds=folds,
        fold_count=fold_count,
        test_folds=tuple(range(fold_count if settings.protocol.cross_validate else 1)),
        unsplittable=tuple(readings.labels[index] for index in members if index not in spread),
    )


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

"""Which items and classes are analysed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from affexp.cache import content_key
from affexp.errors import Undefined
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.folds import folds_and_order, rank_within
from affexp.study.remedies import fewer_folds, too_few
from affexp.study.threshold import (
    deciding_key,
    eligible_counts,
    eligible_items,
    large_enough,
    needed_count,
)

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
        return [rank_within(self.folds[items]) for items in self.members]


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
        raise Undefined(too_few(readings, settings))
    members = {}
    for index, name in enumerate(readings.labels):
        items = eligible[readings.gold[eligible] == index]
        # Taking the folds in turn keeps every leading sample stratified.
        items = items[np.lexsort((folds[items], rank_within(folds[items])))]
        if name in kept:
            members[index] = items[: analysis.items_per_class]
    spread = {
        index: items for index, items in members.items() if len(set(folds[items])) == fold_count
    }
    if len(spread) < 2:
        raise Undefined(
            f"fewer than two classes have items in all {fold_count} folds: they are too small, or "
            "lie in too few groups (writers, subjects or copies of a text). "
            + fewer_folds(settings)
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
            f"{fewer_folds(settings)}"
        )
    return notice

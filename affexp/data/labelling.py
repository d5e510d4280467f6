"""From the labels as they were written to the classes of a run, for every kind of source."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from affexp.data import limits
from affexp.data.cells import NUMBER, cell_text, left_out, letters, listing
from affexp.data.corpus import NO_ANSWER
from affexp.data.label_names import label_names
from affexp.data.section import key
from affexp.data.spelling import caseless, spellings
from affexp.data.word_forms import is_listed
from affexp.errors import AffexpError
from affexp.settings.schema import DatasetSettings

_MISSING = {"na", "n/a", "nan", "null", "#n/a"}
_ITEM = re.compile(r"""'[^']*'|"[^"]*"|-?\d++(?:\.0*)?""")
_LIST = re.compile(rf"\[(?:[\s,]*+(?:{_ITEM.pattern}))*+[\s,]*\]")


@dataclass(frozen=True)
class Naming:
    """The user's names for the labels.

    `names` stand for numbers. `merges` renames labels; None drops one. Both hold `caseless` forms,
    and `written` the user's own spellings of the names that they give.
    """

    names: dict[str, str]
    merges: dict[str, str | None]
    written: tuple[str, ...]

    @classmethod
    def of(cls, dataset: DatasetSettings) -> "Naming":
        names = label_names(dataset.label_names)
        merges = {
            (caseless(_plain(old)), None if new is None else caseless(new))
            for old, new in dataset.label_map.items()
        }
        if len(dict(merges)) < len(merges) or "" in dict(merges).values():
            raise AffexpError(
                f"{key('label_map')} must give each label, whatever its case, one name or null."
            )
        written = (*names.values(), *filter(None, dataset.label_map.values()))
        return cls({n: caseless(name) for n, name in names.items()}, dict(merges), written)

    def name(self, written: str) -> str:
        """The `caseless` label before merging. A number that has no name stays a number."""
        label = caseless(_plain(written))
        return self.names.get(label, label)


@dataclass(frozen=True, eq=False)
class Labelling:
    """A run's classes. `kept` lists the items that stay, and `gold` their places in `labels`.

    `unlabelled` counts the items that were left out for want of one label. `words` holds the
    labels and those that were merged into them.
    """

    kept: np.ndarray
    labels: tuple[str, ...]
    gold: np.ndarray
    notices: tuple[str, ...]
    naming: Naming
    unlabelled: int = 0
    words: tuple[str, ...] = ()

    def noting(self, notice: str) -> "Labelling":
        """The same classes with this notice added."""
        return replace(self, notices=(*self.notices, notice))

    def answers(self, predictions: Sequence[str]) -> np.ndarray:
        """The kept items' predictions, named and merged as their labels were."""
        merges = self.naming.merges
        index: dict[str | None, int] = {caseless(label): at for at, label in enumerate(self.labels)}
        names = {written: self.naming.name(written) for written in set(predictions)}
        found = [names[predictions[item]] for item in self.kept]
        return np.array([index.get(merges.get(name, name), NO_ANSWER) for name in found])


def label_items(
    written: Sequence[str], dataset: DatasetSettings, place: Callable[[int], str]
) -> Labelling:
    """The classes after naming, merging, dropping and capping. `place` words an item's origin."""
    naming = Naming.of(dataset)
    names = {label: naming.name(label) for label in dict.fromkeys(written)}
    present, merges = set(names.values()), naming.merges
    plain = {label: _plain(label) for label in names}
    shown = spellings([*map(plain.__getitem__, written), *naming.written])
    reasons = {name: _reason_to_drop(name, present, naming) for name in present}
    for label, name in names.items():
        if not reasons[name] and (problem := _problem(name, naming)):
            raise AffexpError(f"{place(written.index(label))}: {problem}")
    if unknown := merges.keys() - present - set(naming.names.values()):
        raise AffexpError(
            f"{key('label_map')} names {listing(sorted(unknown))}, which no item has. "
            f"The labels are {listing(sorted(shown[name] for name in present), limits.CLASSES)}."
        )
    classes = {name: shown[merges.get(name) or name] for name in present if not reasons[name]}
    labels = tuple(sorted(set(classes.values())))
    notices = []
    for reason in sorted(set(reasons.values()) - {""}):
        items = [item for item, label in enumerate(written) if reasons[names[label]] == reason]
        notices.append(left_out(len(items), reason, place(items[0])))
    _check_classes(labels, notices, present)
    notices += _likely_slips(labels, naming, present)
    index = {name: labels.index(label) for name, label in classes.items()}
    gold = np.array([index.get(names[label], NO_ANSWER) for label in written])
    kept, cap = capped(gold, dataset)
    words = tuple(sorted({*labels, *map(shown.__getitem__, classes)}))
    unlabelled = int((gold == NO_ANSWER).sum())
    return Labelling(kept, labels, gold[kept], (*notices, *cap), naming, unlabelled, words)


def number_advice(numbers: Collection[str]) -> str:
    """What to do about labels that are numbers: name them, or read them as ratings."""
    rate = f"If they are ratings, give their column as {key('rating_columns')}=NAME instead"
    if len(numbers) > limits.CLASSES or not all(n.lstrip("-").isdecimal() for n in numbers):
        return f"{rate}."
    return (
        f"Name them, from 0, with {key('label_names')}=[anger,joy,…] or a file of names; or "
        f"choose a column of names with {key('label_column')}. {rate}."
    )


def _plain(written: str) -> str:
    """The label with "1.0" as "1", and a list of one label as that label."""
    label = caseless(written)
    if _LIST.fullmatch(label) and len(_ITEM.findall(label)) < 2:
        written = written.strip().strip("[], \t\n").strip("'\" ")
        label = caseless(written)
    return cell_text(float(label)) if NUMBER.fullmatch(label) else written


def _reason_to_drop(name: str, present: Collection[str], naming: Naming) -> str:
    if name in naming.merges:
        return "" if naming.merges[name] else f"whose label {key('label_map')} drops"
    if not name:
        return "with no label"
    if name not in naming.names.values() and _is_several(name, present):
        return "with several labels"
    return ""


def _is_several(name: str, present: Collection[str]) -> bool:
    """Whether this is a list of labels. "calm, at ease" is one, unless "calm" is a label too."""
    parts = [part.strip("[]() '\"") for part in re.split("[,;|]", name)]
    if len(parts) > 1 and (any(p in present for p in parts if p) or all(map(is_listed, parts))):
        return True
    # Spaces and the like also stand inside labels, so here every part must be one.
    parts = re.findall(r"[^\s,;|/+&()\[\]]+", name)
    joined = all(part in present or NUMBER.fullmatch(part) for part in parts)
    repeated = len(set(parts)) == 1 and is_listed(parts[0])
    return bool(_LIST.fullmatch(name)) or (len(parts) > 1 and (joined or repeated))


def _problem(name: str, naming: Naming) -> str:
    if len(name) > limits.LABEL_CHARACTERS:
        return (
            f"the label has {len(name):,} characters, and the limit is {limits.LABEL_CHARACTERS}. "
            f"Is {key('label_column')} the right column?"
        )
    if naming.names and name not in naming.names.values() and name not in naming.merges:
        return (
            f"the label {name!r} has no name, since {key('label_names')} names "
            f"{listing(naming.names)}. Add it there, or name or drop it with {key('label_map')}, "
            "which also suits labels that count from 1."
        )
    return ""


def _likely_slips(labels: Sequence[str], naming: Naming, present: Collection[str]) -> Iterator[str]:
    """Notices about labels that may well be meant, but are more often a slip."""
    if unused := [f"{number} ({n})" for number, n in naming.names.items() if n not in present]:
        first = min(map(int, naming.names))
        yield f"{key('label_names')} counts from {first}, and no item has label {listing(unused)}."
    given = set(map(caseless, naming.written))
    unsure = [label for label in labels if caseless(label) not in given | naming.merges.keys()]
    if joined := [repr(label) for label in unsure if _may_be_several(label)]:
        yield (
            f"Each of these is one class: {listing(joined)}. If it joins several labels, map it to "
            f"null in {key('label_map')}."
        )
    counts = Counter(map(letters, labels))
    if alike := [repr(label) for label in labels if counts[letters(label)] > 1]:
        yield f"{listing(alike)} are separate classes. {key('label_map')} can merge them."
    for label in sorted(_MISSING.intersection(labels)):
        yield f"{label!r} is a class. If it means no label, map it to null in {key('label_map')}."


def _may_be_several(label: str) -> bool:
    parts = re.split(r"[\s/+&]+", label)
    return bool(re.search("[,;|]", label)) or (len(parts) > 1 and all(map(is_listed, parts)))


def _check_classes(labels: Sequence[str], notices: Sequence[str], present: Collection[str]) -> None:
    # A decimal comma makes "3,5" look like two labels.
    numbers = [name for name in present if NUMBER.fullmatch(name.replace(",", "."))]
    advice = f" {number_advice(numbers)}" * (2 * len(numbers) > len(present) > 1)
    if len(labels) < 2:
        raise AffexpError(
            f"At least two classes are needed, but the data has {listing(labels) or 'none'}. "
            + " ".join([*notices, f"Check {key('label_column')} and {key('label_map')}."])
            + advice
        )
    if len(labels) > limits.CLASSES:
        raise AffexpError(
            f"The data has {len(labels):,} classes ({listing(labels, 4)}), and the limit is "
            f"{limits.CLASSES}. Check {key('label_column')}, or merge some with "
            f"{key('label_map')}.{advice}"
        )


def capped(gold: np.ndarray, dataset: DatasetSettings) -> tuple[np.ndarray, tuple[str, ...]]:
    """The items that `dataset.max_per_class` keeps, in their order, and a notice if it bites.

    Each class draws afresh, so its sample depends on neither its name nor the other classes.
    """
    samples = [
        np.random.default_rng(dataset.seed).permutation(np.flatnonzero(gold == label))
        for label in range(gold.max() + 1)
    ]
    kept = np.sort(np.concatenate([sample[: dataset.max_per_class] for sample in samples]))
    count = np.count_nonzero(gold != NO_ANSWER)
    notice = (
        f"{key('max_per_class')}={dataset.max_per_class} keeps {len(kept):,} of {count:,} items."
    )
    return kept, (notice,) if len(kept) < count else ()

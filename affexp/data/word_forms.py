"""The listed forms of emotion words, such as sad and sadness, and labels matched through them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from affexp.data.files import BUNDLED
from affexp.data.spelling import caseless


def listed_forms(word: str) -> tuple[str, ...]:
    """The word's line in word_forms.txt, or the caseless word alone if it is on none."""
    return _families().get(caseless(word), (caseless(word),))


def is_listed(word: str) -> bool:
    """Whether this is one of the emotion words in word_forms.txt."""
    return caseless(word) in _families()


def listed_words() -> tuple[str, ...]:
    """Every word in word_forms.txt."""
    return tuple(_families())


def match_labels(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """Their label for each of ours that has one, in our order. No label is used twice.

    Equal words match first, whatever their case, and then listed forms of one word. Where
    several labels on either side could be meant, none of them is matched.

    Args:
        ours: The labels of one corpus.
        theirs: The labels of the other.

    >>> match_labels(["joy", "sadness", "fear"], ["Sad", "joy", "calm"])
    {'joy': 'joy', 'sadness': 'Sad'}
    """
    matched: dict[str, str] = {}
    for form in (str, caseless, lambda label: listed_forms(label)[0]):
        left = _by_form((label for label in ours if label not in matched), form)
        right = _by_form((label for label in theirs if label not in matched.values()), form)
        for word, labels in left.items():
            if len(labels) == len(right[word]) == 1:
                matched[labels[0]] = right[word][0]
    return {label: matched[label] for label in ours if label in matched}


def _by_form(labels: Iterable[str], form: Callable[[str], str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for label in dict.fromkeys(labels):
        found[form(label)].append(label)
    return found


@cache
def _families() -> dict[str, tuple[str, ...]]:
    lines = (BUNDLED / "word_forms.txt").read_text(encoding="utf-8").splitlines()
    return {word: tuple(line.split()) for line in lines if line[0] != "#" for word in line.split()}

"""Hiding the labels' words in texts, so that a probe cannot simply read them off."""

import re
from collections.abc import Iterable
from functools import cache

from affexp.data.files import BUNDLED
from affexp.data.spelling import caseless
from affexp.data.word_forms import is_listed, listed_forms
from affexp.data.words import UNSPACED

MASK = "___"
_LETTER = r"[^\W\d_]"
_WORD = re.compile(f"{_LETTER}+")
_UNSPACED = re.compile(UNSPACED)
# An ending that comes off a label, and what may stand in its place.
_ENDINGS = (
    *(("iness", "y"), ("ness", ""), ("ment", ""), ("ied", "y"), ("ful", ""), ("istic", "ist")),
    *(("ism", "ist"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")),
)
_DERIVATIONS = ("ed", "ing", "ful", "ous", "able", "ment", "er", "y", "en", "ened", "ening")
_INFLECTIONS = ("s", "ly", "ness", "er", "est")


def mask(texts: Iterable[str], words: Iterable[str]) -> tuple[str, ...]:
    """The texts with MASK in place of every form of these words. Masking again changes nothing.

    Args:
        texts: Any texts.
        words: The labels to hide, such as a corpus's `masked_words`. A label of several words is
            hidden whole, and so is each of its words that names an emotion.

    >>> mask(["Sadly, she loved the saddle."], ["sadness", "love"])
    ('___, she ___ the saddle.',)
    """
    single, phrases = set(), []
    for label in words:
        if _WORD.fullmatch(label) and not _UNSPACED.search(label):
            single.add(label)
        elif _WORD.search(label):
            single.update(filter(is_listed, _WORD.findall(label)))
            phrases.append(label)
    forms = set().union(*map(word_forms, single))
    phrase = re.compile("|".join(map(_pattern, sorted(phrases, key=len, reverse=True))), re.I)

    @cache
    def shown(word: str) -> str:
        # "loooove" and "saaad" are drawn out.
        plain = {re.sub(r"(.)\1{2,}", letter, caseless(word)) for letter in (r"\1", r"\1\1")}
        return word if forms.isdisjoint(plain) else MASK

    rest = (phrase.sub(MASK, text) for text in texts) if phrases else texts
    return tuple(_WORD.sub(lambda word: shown(word[0]), text) for text in rest)


def word_forms(word: str) -> set[str]:
    """The word's listed forms, and what English endings make of them, as `caseless` spells them."""
    own = set(listed_forms(word))
    special = {other for form in own for other in _special_cases().get(form, ())}
    unrelated = {other[1:] for other in special if other[0] == "-"}
    related = {other for other in special if other[0] != "-"}
    roots = own.union(related, *map(_without_ending, own)) - unrelated
    derived = (roots | _with_endings(roots, _DERIVATIONS)) - unrelated
    return own | (derived | _with_endings(derived, _INFLECTIONS)) - unrelated


def _without_ending(word: str) -> set[str]:
    found = set()
    for ending, replacement in _ENDINGS:
        stem = word.removesuffix(ending) + replacement
        # A short stem that may have lost an e is another word: caring is not car, nor scared scar.
        shortest = 5 if ending in ("ed", "ing") and not replacement else 3
        if word.endswith(ending) and len(stem) >= shortest:
            found.add(stem)
    return found


def _with_endings(words: Iterable[str], endings: Iterable[str]) -> set[str]:
    return {stem + ending for word in words for ending in endings for stem in _stems(word, ending)}


def _stems(word: str, ending: str) -> tuple[str, ...]:
    """How the word may be spelled before this ending."""
    if re.search("[^aeiou]y$", word) and ending != "ing":
        return word, word[:-1] + ("ie" if ending == "s" else "i")
    if ending == "s":
        return (f"{word}e",) if word.endswith(("s", "sh", "ch")) else (word,)
    if ending == "ly":
        return word, re.sub("ic$", "ical", word), re.sub("(?<=b)le$", "", word)
    if ending[0] not in "aeiouy":
        return (word,)
    if word.endswith("e"):
        return (word[:-1],) if ending[0] == "e" else (word[:-1], word)
    return (word, word + word[-1]) if re.search("[^aeiou][aeiou][^aeiouwy]$", word) else (word,)


def _pattern(label: str) -> str:
    """A label of several words, whatever joins them, or one in a script that has no spaces."""
    body = r"(?:\s+|[_-])".join(map(re.escape, re.split(r"[\s_-]+", label.strip(" _-"))))
    return body if _UNSPACED.search(label) else f"(?<!{_LETTER}){body}(?!{_LETTER})"


@cache
def _special_cases() -> dict[str, list[str]]:
    """Each word's further relatives and, after a minus, the words that only look like forms."""
    lines = (BUNDLED / "masked_forms.txt").read_text(encoding="utf-8").splitlines()
    return {word: rest for word, *rest in map(str.split, lines) if word != "#"}

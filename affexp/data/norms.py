"""Human ratings of words, matched to a corpus's labels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from affexp.data.cells import comparable, listing
from affexp.data.files import BUNDLED, find_file
from affexp.data.label_keys import refuse_mistyped
from affexp.data.lexicon import PLANE, Lexicon, read_lexicon
from affexp.data.spelling import caseless
from affexp.data.word_forms import listed_forms
from affexp.errors import AffexpError
from affexp.settings.schema import NormsName, NormsSettings

# Glasgow rates some words by sense too. The bare "content" mixes the feeling with the noun.
SENSES = {"content": "content (happy)"}


@dataclass(frozen=True)
class Rating:
    """A word's value on each axis of its set. None is a missing value."""

    word: str
    values: tuple[float | None, ...]


@dataclass(frozen=True)
class MatchedNorms:
    """A set of norms: its name in metrics, and the rating of each label that found a word."""

    name: str
    ratings: dict[str, Rating]
    axes: tuple[str, ...] = PLANE

    def on(self, axes: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """The values of the labels that are rated on all these axes."""
        places = [self.axes.index(axis) for axis in axes]
        known = {
            label: tuple(value for place in places if (value := rating.values[place]) is not None)
            for label, rating in self.ratings.items()
        }
        return {label: values for label, values in known.items() if len(values) == len(axes)}


def load_norms(norms: NormsSettings, labels: Sequence[str]) -> tuple[MatchedNorms, ...]:
    """Glasgow and each set that the user has a file of, with the primary set first."""
    paths = {
        "glasgow": str(BUNDLED / "glasgow.csv"),
        "anew": norms.anew or os.environ.get("AFFEXP_ANEW"),
        "warriner": norms.warriner,
        "nrc_vad": norms.nrc_vad,
        "custom": norms.custom,
    }
    refuse_mistyped("norms.words", norms.words, labels)
    chosen = {caseless(label): word for label, word in norms.words.items()}
    words = {label: caseless(chosen.get(caseless(label), label)) for label in labels}
    further = tuple(
        axis for axis in dict.fromkeys(map(comparable, norms.axes)) if axis not in PLANE
    )
    matched = {}
    for name, path in paths.items():
        if path:
            key = "AFFEXP_ANEW" if name == "anew" and not norms.anew else f"norms.{name}"
            lexicon = read_lexicon(find_file(key, path), further, is_nrc=name == "nrc_vad")
            matched[name] = _match(name, lexicon, words)
    for axis in further:
        if not any(axis in one.axes for one in matched.values()):
            raise AffexpError(
                f"norms.axes names {axis!r}, but no set of norms has such a column. Add it to the "
                "file of norms.custom, or take it off the list."
            )
    primary = matched.pop(_primary(norms, matched))
    return primary, *matched.values()


def _primary(norms: NormsSettings, matched: dict[str, MatchedNorms]) -> str:
    """The user's choice, or else the preferred set among those that rate enough labels."""
    if norms.primary == "auto":
        names = [name for name in get_args(NormsName) if name in matched]
        return min(names, key=lambda name: len(matched[name].ratings) < norms.min_classes)
    if norms.primary not in matched:
        raise AffexpError(
            f"norms.primary={norms.primary} needs that set's file: add norms.{norms.primary}=PATH."
        )
    return norms.primary


def coverage(norms: Sequence[MatchedNorms], labels: Sequence[str]) -> tuple[str, ...]:
    """A line for each set, and one on how to add ANEW where it is absent."""
    lines = []
    for matched in norms:
        line = f"Norms {matched.name}: {len(matched.ratings)} of {len(labels)} labels"
        if others := [
            f"{label} as {rating.word}"
            for label, rating in matched.ratings.items()
            if rating.word != label
        ]:
            line += f" ({listing(others)})"
        if missing := [label for label in labels if label not in matched.ratings]:
            line += f"; no word for {listing(missing)} (norms.words can name one)"
        lines.append(f"{line}.")
    if all(matched.name != "anew" for matched in norms):
        lines.append(
            "ANEW may not be redistributed: to add it, set AFFEXP_ANEW or norms.anew to your copy."
        )
    return tuple(lines)


def _match(name: str, lexicon: Lexicon, words: dict[str, str]) -> MatchedNorms:
    """Each label's rating. A published set's first entry counts; the user's must agree."""
    ratings, entries = {}, lexicon.entries
    for label, wanted in words.items():
        if word := next((form for form in _forms(wanted) if form in entries), None):
            if name == "custom" and len(set(entries[word])) > 1:
                raise AffexpError(
                    f"norms.custom rates {lexicon.shown[word]!r} {len(entries[word])} times, "
                    "differently. Give each word one row, with its mean ratings."
                )
            ratings[label] = Rating(lexicon.shown[word], entries[word][0])
    return MatchedNorms(name, ratings, lexicon.axes)


def _forms(word: str) -> list[str]:
    """The word itself, then its other forms."""
    forms = [word, *listed_forms(word)]
    return [found for form in forms for found in (SENSES.get(form, form), form)]

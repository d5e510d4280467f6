"""The parts of a key that vary, such as `<norms>`: what each matches, and how it is written."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from affexp.analyses.ratings.names import rating_title
from affexp.report.naming import NORMS_SETS

FIELD = re.compile(r"<(\w+)>")
_NORMS = {"anew": "ANEW", "nrc_vad": "NRC-VAD", "glasgow": "Glasgow", "warriner": "Warriner"}


def norms_title(norms: str) -> str:
    """A set of norms as people write it: "NRC-VAD" for `nrc_vad`."""
    return _NORMS.get(norms, norms)


@dataclass(frozen=True)
class Field:
    """`pattern` matches its values, `title` writes one, and `meaning` is for the reference."""

    pattern: str
    meaning: str
    title: Callable[[str], str] = str


def _one_of(meaning: str, **titles: str) -> Field:
    listed = "; ".join(f"`{value}` ({title})" for value, title in titles.items())
    return Field("|".join(titles), f"{meaning}: {listed}", titles.__getitem__)


FIELDS = {
    "norms": Field(
        "|".join(NORMS_SETS), f"A set of norms: `{'`, `'.join(NORMS_SETS)}`", norms_title
    ),
    "axis": Field("valence|arousal", "`valence` or `arousal`"),
    "effect": Field(".+", "`valence`, `curvature`, `arousal`, or a further rating of `norms.axes`"),
    "rating": Field(".+", "A column of the corpus's ratings, in lower case", rating_title),
    "rank": Field(r"[1-9]\d*", "A number of axes, from 1"),
    "baseline": _one_of(
        "A score in place of confidence",
        words="the word baseline",
        softmax="the top probability",
        entropy="the entropy",
        base_rate="the answer's base rate",
    ),
    "rival": _one_of(
        "What a text gives with no layer to read it",
        embeddings="input embeddings",
        length="length",
        joint="embeddings with length",
    ),
    "control": _one_of(
        "A control",
        tfidf="TF-IDF",
        embeddings="input embeddings",
        length="length",
        shuffled="shuffled labels",
    ),
    "metric": Field(".+", "Another metric's key, as in `control/tfidf/probe/peak_accuracy`"),
}


def key_pattern(key: str) -> re.Pattern[str]:
    """What a key with fields matches, with a named group for each."""
    pattern = FIELD.sub(lambda field: f"(?P{field[0]}{FIELDS[field[1]].pattern})", re.escape(key))
    return re.compile(pattern, re.DOTALL)


def filled(text: str, titles: Mapping[str, str]) -> str:
    """The text with each field's title in its place, and a capital if a field starts it."""
    whole = FIELD.sub(lambda field: titles[field[1]], text)
    return whole[:1].upper() + whole[1:] if FIELD.match(text) else whole

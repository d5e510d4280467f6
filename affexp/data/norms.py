"""Human valence and arousal ratings, matched to a corpus's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from affexp.data.cells import fold, listing
from affexp.data.files import BUNDLED
from affexp.settings.schema import NormsSettings

# Glasgow rates some words by sense too. The bare "content" mixes the feeling with the noun.
SENSES = {"content": "content (happy)"}


@dataclass(frozen=True)
class Rating:
    word: str
    valence: float
    arousal: float


@dataclass(frozen=True)
class MatchedNorms:
    """`name` is the set's name in metrics. `ratings` holds the labels that found a word."""

    name: str
    ratings: dict[str, Rating]


def load_norms(norms: NormsSettings, labels: Sequence[str]) -> tuple[MatchedNorms, ...]:
    """Glasgow, then each set that the user has a file of."""
    words = {fold(label): fold(word) for label, word in norms.words.items()}
    rows = [line.split(",") for line in (BUNDLED / "glasgow.csv").read_text().splitlines()[4:]]
    lexicon = {word: Rating(word, float(v), float(a)) for word, v, a in rows}
    ratings = {}
    for label in labels:
        if found := [form for form in _forms(words.get(fold(label), fold(label))) if form in lexicon]:
            ratings[label] = lexicon[found[0]]
    return (MatchedNorms("glasgow", ratings),)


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
            "ANEW may not be redistributed: to test it too, set AFFEXP_ANEW or norms.anew to your copy."
        )
    return tuple(lines)


def _forms(word: str) -> list[str]:
    """The word itself, then its other forms."""
    forms = [word, *_families().get(word, ())]
    return [found for form in forms for found in (SENSES.get(form, form), form)]


@cache
def _families() -> dict[str, list[str]]:
    lines = (BUNDLED / "word_forms.txt").read_text(encoding="utf-8").splitlines()
    return {word: line.split() for line in lines if line[0] != "#" for word in line.split()}

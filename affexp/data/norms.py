"""Human valence and arousal ratings, matched to a corpus's labels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from affexp.data.cells import fold, listing
from affexp.data.files import BUNDLED, find_file
from affexp.data.lexicon import COLUMNS, NRC_COLUMNS, Lexicon, read_lexicon
from affexp.errors import AffexpError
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
    paths = {
        "glasgow": str(BUNDLED / "glasgow.csv"),
        "anew": norms.anew or os.environ.get("AFFEXP_ANEW"),
        "warriner": norms.warriner,
        "nrc_vad": norms.nrc_vad,
        "custom": norms.custom,
    }
    chosen = {fold(label): fold(word) for label, word in norms.words.items()}
    words = {label: chosen.get(fold(label), fold(label)) for label in labels}
    matched = []
    for name, path in paths.items():
        if path:
            key = "AFFEXP_ANEW" if name == "anew" and not norms.anew else f"norms.{name}"
            columns = NRC_COLUMNS if name == "nrc_vad" else COLUMNS
            matched.append(_match(name, read_lexicon(find_file(key, path), columns), words))
    return tuple(matched)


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
    """A published set's first entry for a word counts. The user's own must not be in doubt."""
    ratings = {}
    for label, wanted in words.items():
        if word := next((form for form in _forms(wanted) if form in lexicon), None):
            if name == "custom" and len(set(lexicon[word])) > 1:
                raise AffexpError(
                    f"norms.custom rates {word!r} {len(lexicon[word])} times, differently. "
                    "Give each word one row, with its mean ratings."
                )
            ratings[label] = Rating(word, *lexicon[word][0])
    return MatchedNorms(name, ratings)


def _forms(word: str) -> list[str]:
    """The word itself, then its other forms."""
    forms = [word, *_families().get(word, ())]
    return [found for form in forms for found in (SENSES.get(form, form), form)]


@cache
def _families() -> dict[str, list[str]]:
    lines = (BUNDLED / "word_forms.txt").read_text(encoding="utf-8").splitlines()
    return {word: line.split() for line in lines if line[0] != "#" for word in line.split()}

"""Labels and words: the form in which they are compared, and the one in which they are shown."""

from collections import Counter
from collections.abc import Iterable

from affexp.data.cells import comparable, visible

# Capitals lose Turkish i's dot or its absence, and Greek's accents.
_LOST_IN_CAPITALS = str.maketrans("ıάέήίόύώ", "iαεηιουω")


def caseless(word: str) -> str:
    """The form that a word shares with its spelling in capitals. It is never shown."""
    return comparable(word).replace("i\u0307", "i").translate(_LOST_IN_CAPITALS)


def spellings(written: Iterable[str]) -> dict[str, str]:
    """The lower-case spelling to show for each `caseless` form among these words.

    It comes from the spelling with the fewest capitals, since SPASS does not tell Spaß from
    Spass, and then from the commonest.
    """
    counts = Counter(written)
    turkish = any({"İ", "ı"} & set(word) for word in counts)
    shown: dict[str, str] = {}
    for word in sorted(counts, key=lambda word: (sum(map(str.isupper, word)), -counts[word], word)):
        shown.setdefault(caseless(word), lower_case(word, turkish))
    return shown


def lower_case(word: str, turkish: bool = False) -> str:
    """The word as its language writes it in lower case, with plain spacing."""
    dotted = visible(word).replace("I", "ı" if turkish else "I").replace("İ", "i")
    return " ".join(dotted.lower().split())

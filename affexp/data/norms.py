"""Human valence and arousal ratings, matched to a corpus's labels."""

from dataclasses import dataclass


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

"""What the analyses start from: each item's vectors, gold label and answer."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from affexp.data.corpus import FeatureSet
from affexp.data.origins import Origins
from affexp.study.scores import LabelScores


@dataclass(frozen=True, eq=False)
class Activations:
    """Every item's vectors, with its gold label and the model's answer.

    `layer(i)` loads items x width in float32; hold one layer at a time.
    `key` identifies the vectors alone. `gold` and the answers index the sorted `labels`; an answer
    may be NO_ANSWER. Items with the same number in `groups` share a fold and a bootstrap draw, and
    `grouped` says that the user gave groups. `written` is the generated text behind each answer.
    `ratings` are the corpus's, which may then have no labels. What a source does not have is None.
    """

    key: str
    depth: int
    layer: Callable[[int], np.ndarray]
    labels: tuple[str, ...]
    gold: np.ndarray
    groups: np.ndarray
    answers: np.ndarray | None
    raw_answers: np.ndarray | None = None
    scores: LabelScores | None = None
    embeddings: Callable[[], np.ndarray] | None = None
    text_tokens: np.ndarray | None = None
    prompt: str = ""
    notices: tuple[str, ...] = ()
    provenance: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    grouped: bool = False
    texts: tuple[str, ...] | None = None
    origins: Origins | None = None
    written: tuple[str | None, ...] | None = None
    ratings: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, features: FeatureSet) -> "Activations":
        """The activations of ready-made vectors."""
        return cls(
            key=features.digest,
            depth=len(features.layers),
            layer=lambda index: np.asarray(features.layers[index], np.float32),
            labels=features.labels,
            gold=features.gold,
            groups=features.groups,
            answers=features.answers,
            grouped=features.grouped,
            texts=features.texts,
            origins=features.origins,
        )

    def names(self, indices: np.ndarray) -> np.ndarray:
        """The labels that these indices stand for, and an empty string for NO_ANSWER."""
        return np.array([*self.labels, ""], dtype=object)[indices]

    @property
    def correct(self) -> np.ndarray:
        """The mask of right answers. Without answers, every item counts as correct."""
        return np.ones(len(self.gold), bool) if self.answers is None else self.answers == self.gold

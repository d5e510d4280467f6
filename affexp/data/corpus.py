"""The two kinds of input: labelled or rated texts, and labelled vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from affexp.cache import content_key
from affexp.data.groups import text_copies
from affexp.data.origins import Origins

NO_ANSWER = -1


@dataclass(frozen=True, eq=False)
class Corpus:
    """Texts with labels, ratings or both.

    `labels` is sorted, and `gold` holds each text's index into it. Without labels, `labels` is
    empty and `gold` is NO_ANSWER throughout. `ratings` gives each text's float64 value, or NaN,
    under each rating's name. `user_groups` numbers the writers, documents or topics, joined
    through copies. `masked_words` are the labels whose forms were hidden, if any, and `unmasked`
    then holds the texts as they were.
    """

    texts: tuple[str, ...]
    labels: tuple[str, ...]
    gold: np.ndarray
    notices: tuple[str, ...] = ()
    origins: Origins | None = None
    user_groups: np.ndarray | None = None
    ratings: dict[str, np.ndarray] = field(default_factory=dict)
    masked_words: tuple[str, ...] = ()
    unmasked: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls, texts: Sequence[str], labels: Sequence[str], notices: Sequence[str] = ()
    ) -> "Corpus":
        """The corpus of these texts, given each one's label by name."""
        names, gold = np.unique(np.array(labels, dtype=object), return_inverse=True)
        return cls(tuple(texts), tuple(names), gold, tuple(notices))

    @cached_property
    def digest(self) -> str:
        """A hash of the texts, labels and ratings, whatever file they came from."""
        return content_key(self.texts, self.labels, self.gold, *filter(None, [self.ratings]))

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each text, shared by its copies and by the rest of its user's group."""
        if self.user_groups is not None:
            return self.user_groups
        return text_copies(self.unmasked or self.texts)

    @property
    def grouped(self) -> bool:
        """Whether the user gave groups."""
        return self.user_groups is not None


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """Vectors that need no model.

    `layers[i]` is items x width and may be read on demand. `answers` indexes the sorted `labels`
    as `gold` does, or is NO_ANSWER. Items that share a number in `groups` never straddle a split.
    `path` is the file that holds the vectors, if one does. `grouped` says that the user gave
    groups.
    """

    layers: Sequence[np.ndarray]
    labels: tuple[str, ...]
    gold: np.ndarray
    answers: np.ndarray | None
    groups: np.ndarray
    digest: str
    notices: tuple[str, ...] = ()
    origins: Origins | None = None
    path: str | None = None
    texts: tuple[str, ...] | None = None
    grouped: bool = False

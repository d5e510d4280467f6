"""The question put to the model, as text: the template, the label words and their order."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from affexp.cache import content_key
from affexp.data.corpus import NO_ANSWER
from affexp.data.spelling import caseless
from affexp.errors import AffexpError
from affexp.lm.checkpoint import Kind
from affexp.settings import Settings


@dataclass(frozen=True)
class Question:
    """The wording around each text.

    `words` holds the word shown for each label. `orders` is the number of orders in which they
    are listed, or None for one order per item. With no `words`, the model is asked nothing.
    """

    template: str
    cue: str
    cue_in_reply: bool
    chat: bool
    words: tuple[str, ...]
    orders: int | None
    seed: int

    @classmethod
    def of(cls, settings: Settings, labels: Sequence[str], kind: Kind) -> "Question":
        if kind == "encoder" or (not labels and "{labels}" in settings.prompt.template):
            return NO_QUESTION
        if settings.protocol.answer == "none" or not labels:
            prompt = settings.prompt
            frame = prompt.template.strip(), prompt.cue.strip(), settings.protocol.cue_in_reply
            return cls(*frame, settings.chat, words=(), orders=1, seed=0)
        shown = {caseless(key): word for key, word in settings.prompt.label_words.items()}
        words = tuple(shown.get(caseless(label), label).strip() for label in labels)
        if len({caseless(word) for word in words} - {""}) < len(words):
            raise AffexpError(
                "prompt.label_words must give each label its own, non-empty word. "
                "To merge labels, use dataset.label_map."
            )
        orders = settings.protocol.label_orders
        return cls(
            settings.prompt.template.strip(),
            settings.prompt.cue.strip(),
            settings.protocol.cue_in_reply,
            settings.chat,
            words,
            None if orders == "per_item" else orders,
            settings.protocol.seed,
        )

    def order_of(self, text: str) -> int:
        """The index of this text's label order. With one order per item, it is 0 for all."""
        return int(content_key(self.seed, text), 16) % (self.orders or 1)

    def around(self, text: str) -> tuple[str, str]:
        """What stands before and after this text. The text itself is never searched for fields."""
        draw = random.Random(content_key(self.seed, self.order_of(text) if self.orders else text))
        # random() is the one method whose sequence Python keeps from version to version.
        listing = ", ".join(sorted(self.words, key=lambda _: draw.random()))
        before, after = self.template.split("{text}")
        return before.replace("{labels}", listing), after.replace("{labels}", listing)

    def match(self, continuation: str) -> int:
        """The longest label that the continuation starts with, ignoring case and punctuation."""
        said = _words(continuation)
        lengths = {
            label: len(words)
            for label, words in enumerate(self._split_words)
            if words and said[: len(words)] == words
        }
        return max(lengths, key=lengths.__getitem__, default=NO_ANSWER)

    def match_first_token(self, token: str, continuation: str) -> int:
        """The label that the first token spells, or that the continuation spells on from it.

        A first token that is punctuation or a line break matches nothing.
        """
        if not re.match(r" *\w", continuation):
            return NO_ANSWER
        label = self.match(continuation)
        return self.match(token) if label == NO_ANSWER else label

    def is_settled(self, continuation: str) -> bool:
        """Whether no further token can change the match."""
        # U+FFFD is a character of which only some bytes have been generated.
        finished = _words(re.sub(r"[\w\ufffd]+\Z", "", continuation))
        return not any(
            len(words) > len(finished) and words[: len(finished)] == finished
            for words in self._split_words
        )

    @cached_property
    def _split_words(self) -> list[list[str]]:
        return [_words(word) for word in self.words]


NO_QUESTION = Question("{text}", cue="", cue_in_reply=False, chat=False, words=(), orders=1, seed=0)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", caseless(text))

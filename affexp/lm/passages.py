"""A text in its prompt, or a chat in its template, as tokens with their characters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import TemplateError

from affexp.data.chats import Chat
from affexp.errors import AffexpError
from affexp.lm.chat import default_template, render_chat
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import MessageEncoder, Offsets
from affexp.lm.question import Question


@dataclass(frozen=True, eq=False)
class Passage:
    """Token `ids`, the `pieces` of text that they stand for, and the mask of `template` tokens.

    The pieces of the other tokens, joined, are the user's text.
    """

    ids: list[int]
    pieces: list[str]
    template: np.ndarray


class PassageEncoder(MessageEncoder):
    """Tokenises a text exactly as a run's reader does, and a chat with the model's template."""

    def __init__(self, model: LanguageModel, question: Question) -> None:
        super().__init__(model.tokenizer, question.chat, question.cue, question.cue_in_reply)
        self._question = question
        if model.kind == "causal" and not question.words:
            self.open_with_start_token()

    def passage(self, source: str | Chat) -> Passage:
        if not isinstance(source, str):
            return self._chat_passage(source)
        before, after = self._question.around(source)
        message = before + source + after
        spans = [(len(before), len(before) + len(source))]
        return _passage(self.tokenizer, message, *self.encode(message), spans)

    def _chat_passage(self, chat: Chat) -> Passage:
        """The template is filled with marks, so that each message's place in it is known."""
        if not (template := default_template(self.tokenizer.chat_template)):
            raise AffexpError("this model has no chat template. Give the chat as a plain text.")
        marks = [f"\ue000{number}\ue000" for number in range(len(chat))]
        turns = [(message.role, mark) for message, mark in zip(chat, marks, strict=True)]
        try:
            frame = render_chat(template, self.tokenizer.special_tokens_map, turns)
        except TemplateError as error:
            raise AffexpError(f"the model's chat template refuses it: {error}") from None
        whole, *parts = re.split("(\ue000\\d+\ue000)", frame)
        if parts[::2] != marks:
            raise AffexpError(
                "the model's chat template drops or moves a message. Use the roles that it knows, "
                "such as user and assistant."
            )
        spans = []
        for message, closing in zip(chat, parts[1::2], strict=True):
            spans.append((len(whole), len(whole) + len(message.content)))
            whole += message.content + closing
        adds_tokens = MessageEncoder(self.tokenizer, chat=True)._adds_tokens
        ids, offsets = self._tokenize(whole, 0, add_special_tokens=adds_tokens)
        for span in spans:
            ids, offsets = self._keep_as_text(whole, ids, offsets, *span)
        return _passage(self.tokenizer, whole, ids, offsets, spans)


def _passage(
    tokenizer: Any, whole: str, ids: list[int], offsets: Offsets, spans: Sequence[tuple[int, int]]
) -> Passage:
    """A character that takes several tokens goes to the last of them, which completes it."""
    pieces = [tokenizer.decode([token]) for token in ids]
    template = np.ones(len(ids), bool)
    for start, stop in spans:
        inside = [n for n, (first, last) in enumerate(offsets) if last > start and first < stop]
        if not inside:
            raise AffexpError(f"this model has no token for {whole[start:stop][:60]!r}.")
        for place in range(inside[0], inside[-1]):
            end = max(start, min(offsets[place][1], offsets[place + 1][0]))
            pieces[place], start = whole[start:end], end
        pieces[inside[-1]] = whole[start:stop]
        template[inside[0] : inside[-1] + 1] = False
    return Passage(ids, pieces, template)

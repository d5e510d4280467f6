"""Turn a question and texts into token ids, and find each text's tokens among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from affexp.errors import AffexpError
from affexp.lm.chat import Frame, chat_frame, default_template
from affexp.lm.label_tree import LabelTree
from affexp.lm.question import Question

# Sofroniew et al. average a story from its 50th token, by when its emotion has come out.
_LATE_TOKEN = 50

Offsets = list[tuple[int, int]]


@dataclass(frozen=True)
class Prompt:
    """A prompt's token ids, the positions of its text's tokens, and whether the text was cut."""

    ids: list[int]
    text: range
    truncated: bool

    def pooled(self, pooling: str) -> range:
        """The positions that `protocol.pooling` averages over."""
        length = len(self.ids)
        return {
            "text": self.text,
            "late": self.text[min(_LATE_TOKEN - 1, len(self.text) // 2) :],
            "prompt": range(length),
            "last": range(length - 1, length),
        }[pooling]


class MessageEncoder:
    """Tokenises a user's message inside the chat template, as one string.

    The cue for the answer ends the message, or, in a chat, may open the model's reply.
    """

    def __init__(
        self, tokenizer: Any, chat: bool, cue: str = "", cue_in_reply: bool = False
    ) -> None:
        self.tokenizer = tokenizer
        template = default_template(tokenizer.chat_template) if chat else None
        frame = chat_frame(template, tokenizer.special_tokens_map) if template else Frame()
        self.opening, self.closing = frame.opening, frame.closing + frame.lead
        # A chat template brings its own start token, but a processor's may leave it out.
        started = self.opening.startswith(tokenizer.bos_token or "")
        self._adds_tokens = not template or (frame.takes_parts and not started)
        if cue and cue_in_reply and template:
            self.closing += _space_after(self.closing) + cue
        elif cue:
            self.closing = f" {cue}{self.closing}"
        added = tokenizer.added_tokens_decoder
        self._control = {token: added[token].content for token in added if added[token].special}

    def open_with_start_token(self) -> None:
        """Put a start token before the message, unless the tokenizer or the template does.

        A causal model's first token has a huge activation, whichever token it is. Inside a mean
        over the text, that would drown the rest and encode the text's length.
        """
        if not self.opening and self.encode("a")[0][0] not in self._control:
            self.opening = self.tokenizer.bos_token or self.tokenizer.eos_token or "\n"

    def encode(self, message: str, reply: str = "") -> tuple[list[int], Offsets]:
        """The ids, and for each the characters that it covers, counted from the message's start."""
        whole = self.opening + message + self.closing + reply
        ids, offsets = self._tokenize(whole, 0, add_special_tokens=self._adds_tokens)
        start, stop = len(self.opening), len(self.opening) + len(message)
        for span in ((start, stop), (len(whole) - len(reply), len(whole))):
            ids, offsets = self._keep_as_text(whole, ids, offsets, *span)
        return ids, [(first - start, last - start) for first, last in offsets]

    def _tokenize(self, text: str, shift: int, **options: bool) -> tuple[list[int], Offsets]:
        found = self.tokenizer(text, return_offsets_mapping=True, verbose=False, **options)
        return found.input_ids, [(a + shift, b + shift) for a, b in found.offset_mapping]

    def _keep_as_text(
        self, whole: str, ids: list[int], offsets: Offsets, start: int, stop: int
    ) -> tuple[list[int], Offsets]:
        """Where `whole[start:stop]` spells a control token, tokenise that stretch as plain text."""
        control = [index for index, token in enumerate(ids) if token in self._control]
        spelled = [
            index
            for index in control
            if self._control[ids[index]] in whole[slice(*offsets[index])]
            and offsets[index][0] < stop
            and offsets[index][1] > start
        ]
        if not spelled:
            return ids, offsets
        first = max((index + 1 for index in control if index < spelled[0]), default=0)
        last = min((index for index in control if index > spelled[-1]), default=len(ids))
        left = offsets[first - 1][1] if first else 0
        right = offsets[last - 1][1]
        plain_ids, plain_offsets = self._tokenize(
            whole[left:right], left, add_special_tokens=False, split_special_tokens=True
        )
        return (
            ids[:first] + plain_ids + ids[last:],
            offsets[:first] + plain_offsets + offsets[last:],
        )


class Prompter:
    """Builds each text's prompt, cutting the text alone where the prompt would be too long."""

    def __init__(
        self, encoder: MessageEncoder, question: Question, max_text_tokens: int, max_tokens: int
    ) -> None:
        self._encoder, self._question = encoder, question
        self._max_text_tokens, self._max_tokens = max_text_tokens, max_tokens

    def prompt(self, text: str) -> Prompt:
        before, after = self._question.around(text)
        kept = text
        while kept:
            ids, offsets = self._encoder.encode(before + kept + after)
            inside = [
                index
                for index, (first, last) in enumerate(offsets)
                if last > len(before) and first < len(before) + len(kept)
            ]
            if not inside:
                raise AffexpError(f"This model has no token for the text {text[:60]!r}: remove it.")
            excess = max(len(inside) - self._max_text_tokens, len(ids) - self._max_tokens)
            if excess <= 0:
                return Prompt(ids, range(inside[0], inside[-1] + 1), kept != text)
            first_cut = inside[max(0, len(inside) - excess)]
            kept = kept[: max(0, offsets[first_cut][0] - len(before))].rstrip()
        raise AffexpError(
            f"There is no room for the text {text[:60]!r} in a prompt of {self._max_tokens} "
            "tokens. Shorten prompt.template, use fewer labels, or raise protocol.max_text_tokens."
        )


def continuing_labels(encoder: MessageEncoder, question: Question) -> LabelTree:
    """The labels' tokens as they come out when a whole prompt and its answer are tokenised."""
    message = "Text.".join(question.around("Text."))
    space = _space_after(message + encoder.closing)
    prompt = encoder.encode(message)[0]
    answered = [encoder.encode(message, space + word)[0] for word in question.words]
    shared = len(shared_start([prompt, *answered]))
    return _tree(question, [ids[shared:] for ids in answered], len(prompt) - shared)


def decoder_labels(tokenizer: Any, question: Question, start: int) -> LabelTree:
    """The labels' tokens as the decoder of an encoder-decoder model writes them after `start`."""
    targets = tokenizer(text_target=list(question.words), split_special_tokens=True).input_ids
    return _tree(question, [ids[1:] if ids[0] == start else ids for ids in targets], 0)


def shared_start(sequences: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """The longest prefix that all the sequences have."""
    columns = zip(*sequences, strict=False)
    return tuple(ids[0] for ids in takewhile(lambda ids: len(set(ids)) == 1, columns))


def _space_after(text: str) -> str:
    return "" if text[-1:].isspace() else " "


def _tree(question: Question, tokens: Sequence[Sequence[int]], overlap: int) -> LabelTree:
    spellings = [tuple(ids) for ids in tokens]
    if alike := [
        w for w, ids in zip(question.words, spellings, strict=True) if spellings.count(ids) > 1
    ]:
        raise AffexpError(
            f"This model's tokenizer cannot tell the labels {', '.join(alike)} apart. "
            "Give them other words with prompt.label_words."
        )
    return LabelTree(tuple(spellings), overlap)

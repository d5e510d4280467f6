"""Read texts with a model: pooled activations of every layer, label scores and answers."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import torch

from affexp.data.corpus import NO_ANSWER
from affexp.errors import AffexpError
from affexp.lm.batches import Batcher
from affexp.lm.forward import ForwardOutput, Task
from affexp.lm.label_tree import NO_LABELS
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import MessageEncoder, Prompter, continuing_labels, decoder_labels
from affexp.lm.question import Question
from affexp.lm.sites import find_sites
from affexp.settings import Settings


@dataclass(frozen=True)
class BatchOutput:
    """The activations, label scores and answers for a list of texts.

    `features` is layers x items x width and `scores` is items x labels. `generated` is the label
    that each greedy continuation names, or NO_ANSWER, and `written` is its text.
    """

    features: np.ndarray
    embeddings: np.ndarray
    scores: np.ndarray
    generated: np.ndarray
    written: list[str]
    text_tokens: np.ndarray
    truncated: np.ndarray


class Reader:
    """Puts one question to one model, in packed batches where the architecture allows it.

    With `layers`, which ascend, it reads the same prompts in those layers alone and gives no
    scores or answers, so each forward pass stops at the last of them. `depth` counts all layers.
    """

    def __init__(
        self,
        model: LanguageModel,
        question: Question,
        settings: Settings,
        layers: Sequence[int] | None = None,
    ) -> None:
        protocol = settings.protocol
        self._encoder = MessageEncoder(
            model.tokenizer, question.chat, question.cue, question.cue_in_reply
        )
        causal = model.kind == "causal"
        if causal and not question.words:
            self._encoder.open_with_start_token()
        if not question.words:
            labels = NO_LABELS
        elif causal:
            labels = continuing_labels(self._encoder, question)
        else:
            labels = decoder_labels(model.tokenizer, question, model.decoder_start)
        self._first_token = protocol.answer == "first_token"
        generates = protocol.answer != "score" and bool(question.words)
        longest_label = max(map(len, labels.spellings), default=0)
        new_tokens = max(protocol.max_new_tokens, longest_label + 1) if generates else 0
        sites = find_sites(model, protocol.site)
        self.depth = len(sites)
        answer_tokens = max([new_tokens, *map(len, labels.nodes)]) if causal else 0
        self.prompter = Prompter(
            self._encoder,
            question,
            protocol.max_text_tokens,
            model.context_length - answer_tokens,
        )
        if layers is not None:
            sites = [sites[layer] for layer in layers]
            labels, new_tokens, answer_tokens = NO_LABELS, 0, 0
        self.task = Task(model, sites, protocol.pooling, question, labels, new_tokens)
        self.batcher = Batcher(self.task, answer_tokens)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of layers that are read, and their width."""
        return len(self.task.sites), self.batcher.width

    @property
    def packing_limit(self) -> int:
        """The most tokens of a prompt and its answer that are packed, or 0 if none are."""
        return self.batcher.packing_limit

    def render(self, text: str) -> str:
        """The whole prompt of a text, for people to read."""
        before, after = self.task.question.around(text)
        return self._encoder.opening + before + text + after + self._encoder.closing

    @torch.inference_mode()
    def read(
        self,
        texts: Sequence[str],
        advance: Callable[[int], None] | None = None,
        watch: Callable[[list[int], list[str]], None] | None = None,
    ) -> BatchOutput:
        """The output for each text, in order.

        `advance` is told each batch's number of texts, and `watch` its `generated` and `written`.
        """
        prompts = [self.prompter.prompt(text) for text in texts]
        orders = [self.task.question.order_of(text) for text in texts]
        counts = torch.tensor([len(prompt.pooled(self.task.pooling)) for prompt in prompts])
        layers, width = self.shape
        means = torch.empty(layers + 1, len(texts), width)
        scores = torch.empty(len(texts), len(self.task.labels.spellings))
        generated = np.full(len(texts), NO_ANSWER)
        written = np.full(len(texts), "", object)
        with closing(self.batcher.read(prompts, orders)) as batches:
            for items, batch in batches:
                _require_finite(batch)
                means[:, items] = batch.sums / counts[items, None]
                scores[items] = batch.scores
                if batch.continuations:
                    generated[items] = [self._label(tokens) for tokens in batch.continuations]
                    written[items] = [self.task.decode(tokens) for tokens in batch.continuations]
                    if watch:
                        watch(generated[items].tolist(), written[items].tolist())
                if advance:
                    advance(len(items))
        return BatchOutput(
            features=means[:-1].numpy(),
            embeddings=means[-1].numpy(),
            scores=scores.numpy(),
            generated=generated,
            written=written.tolist(),
            text_tokens=np.array([len(prompt.text) for prompt in prompts]),
            truncated=np.array([prompt.truncated for prompt in prompts]),
        )

    def _label(self, tokens: list[int]) -> int:
        question, said = self.task.question, self.task.decode(tokens)
        if self._first_token:
            return question.match_first_token(self.task.decode(tokens[:1]), said)
        return question.match(said)


def _require_finite(batch: ForwardOutput) -> None:
    if not (batch.sums.sum().isfinite() and batch.scores.isfinite().all()):
        raise AffexpError(
            "The model's activations are not finite, as happens when float16 overflows. "
            "Set model.dtype=bfloat16, or model.dtype=float32 on a card without it."
        )

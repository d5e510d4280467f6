"""Read texts with a model: pooled activations of every layer, label scores and answers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import torch

from affexp.console import say
from affexp.data.corpus import NO_ANSWER
from affexp.errors import AffexpError
from affexp.lm.forward import ForwardOutput, Task
from affexp.lm.hardware import choose_batch_tokens
from affexp.lm.loading import LanguageModel
from affexp.lm.packed import pack, packed_length, packing_limit, read_packed, read_prefix
from affexp.lm.plain import read_plain
from affexp.lm.prompts import (
    MessageEncoder,
    Prompt,
    Prompter,
    continuing_labels,
    decoder_labels,
    shared_start,
)
from affexp.lm.question import Question
from affexp.lm.sites import find_sites
from affexp.settings import Settings

Rows = Sequence[Sequence[int]]
Batches = Iterator[tuple[list[int], ForwardOutput]]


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
    """Puts one question to one model, in packed batches where the architecture allows it."""

    def __init__(self, model: LanguageModel, question: Question, settings: Settings) -> None:
        protocol = settings.protocol
        self._encoder = MessageEncoder(
            model.tokenizer, question.chat, question.cue, question.cue_in_reply
        )
        causal = model.kind == "causal"
        if causal and not question.words:
            self._encoder.open_with_start_token()
        labels = (
            continuing_labels(self._encoder, question)
            if causal and question.words
            else decoder_labels(model.tokenizer, question)
        )
        self._first_token = protocol.answer == "first_token"
        generates = protocol.answer != "score" and bool(question.words)
        longest_label = max(map(len, labels.spellings), default=0)
        new_tokens = max(protocol.max_new_tokens, longest_label + 1) if generates else 0
        sites = find_sites(model, protocol.site)
        self.task = Task(model, sites, protocol.pooling, question, labels, new_tokens)
        self._answer_tokens = max([new_tokens, *map(len, labels.nodes)]) if causal else 0
        self.prompter = Prompter(
            self._encoder,
            question,
            protocol.max_text_tokens,
            model.context_length - self._answer_tokens,
        )
        self._batch_tokens = choose_batch_tokens(model.settings)
        self._prefix = lru_cache(maxsize=16)(partial(read_prefix, self.task))
        self.packing_limit = packing_limit(model)
        if self.packing_limit and not self._packing_is_exact():
            self.packing_limit = 0

    @property
    def shape(self) -> tuple[int, int]:
        """Layers and width."""
        return len(self.task.sites), self.task.model.config.hidden_size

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
        counts = torch.tensor([len(prompt.pooled(self.task.pooling)) for prompt in prompts])
        layers, width = self.shape
        means = torch.empty(layers + 1, len(texts), width)
        scores = torch.empty(len(texts), len(self.task.labels.spellings))
        generated = np.full(len(texts), NO_ANSWER)
        written = np.full(len(texts), "", object)
        for items, batch in self._batches(texts, prompts):
            if not (batch.sums.sum().isfinite() and batch.scores.isfinite().all()):
                raise AffexpError(
                    "The model's activations are not finite, as happens when float16 overflows. "
                    "Set model.dtype=bfloat16 or model.dtype=float32."
                )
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

    def _batches(self, texts: Sequence[str], prompts: Sequence[Prompt]) -> Batches:
        by_order: dict[int, list[Prompt]] = defaultdict(list)
        items: dict[int, list[int]] = defaultdict(list)
        unpacked = []
        for item, (text, prompt) in enumerate(zip(texts, prompts, strict=True)):
            if len(prompt.ids) + self._answer_tokens <= self.packing_limit:
                order = self.task.question.order_of(text)
                by_order[order].append(prompt)
                items[order].append(item)
            else:
                unpacked.append(item)
        for order, group in by_order.items():
            for members, batch in self._packed_batches(group):
                yield [items[order][member] for member in members], batch
        lengths = [len(prompt.ids) for prompt in prompts]
        yield from self._within_memory(
            [[item] for item in sorted(unpacked, key=lambda item: -lengths[item])],
            lengths,
            lambda rows: read_plain(self.task, [prompts[row[0]] for row in rows]),
        )

    def _packed_batches(self, prompts: Sequence[Prompt]) -> Batches:
        prefix = self._prefix(shared_start([prompt.ids[: prompt.text.start] for prompt in prompts]))
        lengths = [packed_length(self.task, prompt, prefix.length) for prompt in prompts]
        return self._within_memory(
            pack(lengths),
            lengths,
            lambda rows: read_packed(self.task, prefix, [[prompts[i] for i in r] for r in rows]),
        )

    def _within_memory(
        self, rows: Rows, lengths: Sequence[int], read: Callable[[Rows], ForwardOutput]
    ) -> Batches:
        """Read rows, longest first, in batches that halve when memory runs out."""
        while rows:
            width = sum(lengths[item] for item in rows[0])
            batches_left = -(-len(rows) // max(1, self._batch_tokens // width))
            batch = rows[: -(-len(rows) // batches_left)]
            try:
                output = read(batch)
            except RuntimeError as error:
                # MPS reports it as a plain RuntimeError.
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(
                    error
                ):
                    raise
                if len(batch) == 1:
                    raise AffexpError(
                        "The device runs out of memory on a single row of text. Lower "
                        "protocol.max_text_tokens, or set model.quantization=8bit or 4bit."
                    ) from None
                self._batch_tokens = len(batch) // 2 * width
                say(f"Out of memory: going on with batches of {self._batch_tokens} tokens.")
            else:
                yield [item for row in batch for item in row], output
                rows = rows[len(batch) :]

    @torch.inference_mode()
    def _packing_is_exact(self) -> bool:
        """Whether a packed trial equals a plain pass. A model may ignore a mask or positions."""
        ids = self._encoder.encode("One short trial, and then another one.")[0][-8:]
        first, second = (Prompt(ids[:stop], range(2, stop), False) for stop in (-1, len(ids)))
        other = Prompt(first.ids[:2] + first.ids[:1:-1], first.text, False)
        trial = Task(
            self.task.model, self.task.sites, "text", self.task.question, self.task.labels, 0
        )
        try:
            prefix = read_prefix(trial, ids[:2])
            beside = [
                read_packed(trial, prefix, [[one, second]]).sums[:, 1] for one in (first, other)
            ]
        except (RuntimeError, ValueError, TypeError, AttributeError, IndexError):
            return False
        alone = read_plain(trial, [second]).sums[:, 0]
        exact = (
            self.task.model.network.dtype == torch.float32
            and not self.task.model.settings.quantization
        )
        limit = (1e-3 if exact else 0.1) * alone.norm(dim=1)
        return all(bool(((sums - alone).norm(dim=1) <= limit).all()) for sums in beside)

"""The reading stage: run the model over a corpus once, in shards that later runs reuse."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.filesize import decimal

from affexp.cache import Arrays, Cache, content_key
from affexp.console import progress, say
from affexp.data.corpus import Corpus
from affexp.errors import AffexpError
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.hardware import choose_dtype, process_share
from affexp.lm.question import Question
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.scores import LabelScores, label_bias
from affexp.study.shards import Shards, encode_written
from affexp.study.unmatched import AnswerWatch, mostly_unmatched, unmatched_notice

if TYPE_CHECKING:
    from affexp.lm.loading import LanguageModel
    from affexp.lm.reader import BatchOutput, Reader

FORMAT = 1
SHARD_ITEMS = 1024


class PromptedModel:
    """A model and the question put to it. Nothing is loaded until `load` or `reader` is used."""

    def __init__(self, settings: Settings, labels: Sequence[str], cache: Cache) -> None:
        self.settings = settings
        self.checkpoint = find_checkpoint(settings.model.name, settings.model.revision, cache)
        self.dtype = choose_dtype(settings.model, self.checkpoint.stored_dtype)
        self.question = Question.of(settings, labels, self.checkpoint.kind)
        self.asks = bool(self.question.words)
        self.generates = self.asks and settings.protocol.answer != "score"

    @cached_property
    def key(self) -> str:
        """A hash of all that decides a text's reading. The commit covers the chat template."""
        model, protocol = self.settings.model, self.settings.protocol
        answer = {
            "none": None,
            "score": None,
            "generate": protocol.max_new_tokens,
            "first_token": ("first_token", protocol.max_new_tokens),
        }
        return content_key(
            FORMAT,
            self.checkpoint.commit,
            self.dtype,
            model.model_dump(include={"quantization", "blocks", "attention_module", "mlp_module"}),
            protocol.seed if model.weights == "random" else None,
            asdict(self.question),
            protocol.model_dump(include={"pooling", "site", "max_text_tokens"}),
            answer[protocol.answer],
            *(self.checkpoint.chat_key if self.question.chat else ()),
        )

    # transformers takes seconds to import, and a cached run does without it.
    def load(self) -> "LanguageModel":
        from affexp.lm.loading import load_model

        return load_model(self.checkpoint, self.settings.model, self.settings.protocol.seed)

    def reader(self) -> "Reader":
        from affexp.lm.reader import Reader

        return Reader(self.load(), self.question, self.settings)

    def orders(self, texts: Sequence[str]) -> np.ndarray:
        """The number of the label order in each text's prompt."""
        return np.array([self.question.order_of(text) for text in texts])

    def answers(self, scores: np.ndarray, generated: np.ndarray) -> np.ndarray:
        """Each item's answer as an index into the labels, as `protocol.answer` chooses it."""
        return generated if self.generates else scores.argmax(axis=1)


class Extraction:
    """The shards of one corpus as one model reads it."""

    def __init__(self, prompted: PromptedModel, corpus: Corpus, cache: Cache) -> None:
        self._prompted, self._corpus = prompted, corpus
        self.key = content_key(prompted.key, corpus.texts)
        self._stored = cached_shards(self.key, len(corpus.texts), prompted.dtype, cache)
        self._entry = self._stored.entry
        self._shards = {
            name: corpus.texts[index * SHARD_ITEMS : (index + 1) * SHARD_ITEMS]
            for index, name in enumerate(self._stored.names)
        }

    def read_share(self) -> float:
        """Read this process's share of the missing shards, and return the seconds that it took.

        The first process then takes whatever the others have left, so it ends with all of them.
        """
        rank, processes = process_share()
        names = list(self._shards)
        own = names[rank::processes]
        self._entry.describe(f"{self._prompted.checkpoint.name}, {len(self._corpus.texts)} texts")
        missing = [name for name in names if not self._entry.has(name)]
        if not missing:
            return 0.0
        if self._entry.is_read_only():
            raise self._incomplete(missing)
        if rank:
            return self._fill(own)
        # Jobs that need the same readings wait here, and so load no second copy of the model.
        with self._entry.lock():
            return self._fill(own + [name for name in names if name not in own])

    def readings(self) -> Activations:
        """The corpus's activations and answers, after reading whatever is not cached."""
        seconds = self.read_share()
        prompted, corpus = self._prompted, self._corpus
        first = self._entry.read(next(iter(self._shards)), "depth", "prompt")
        prompt = first["prompt"].tobytes().decode()
        written = self._stored.written() if prompted.generates else None
        return Activations(
            key=self.key,
            depth=int(first["depth"]),
            layer=self._stored.layer,
            labels=corpus.labels,
            gold=corpus.gold,
            groups=corpus.groups,
            embeddings=partial(self._stored.vectors, "embeddings"),
            text_tokens=self._stored.gather("text_tokens"),
            prompt=prompt,
            notices=tuple(self._notices(prompt, written)),
            provenance={
                "model_commit": prompted.checkpoint.commit,
                "dtype": prompted.dtype,
                "readings_key": self.key,
            },
            seconds=seconds,
            texts=corpus.texts,
            origins=corpus.origins,
            written=written,
            **self._answers(),
        )

    def _incomplete(self, missing: Sequence[str]) -> AffexpError:
        left = sum(len(self._shards[name]) for name in missing)
        return AffexpError(
            f"The cache in {self._entry.root} is read-only, and lacks the readings of {left:,} of "
            f"the {len(self._corpus.texts):,} texts by {self._prompted.checkpoint.name} in "
            f"{self._prompted.dtype}. Set AFFEXP_CACHE to a folder that you can write to, such as "
            "a copy of this one. If they should be there, give the model.dtype, prompt and "
            "protocol that they were read with."
        )

    def _notices(self, prompt: str, written: Sequence[str | None] | None) -> Iterator[str]:
        if cut := int(self._stored.gather("truncated").sum()):
            yield f"{cut} texts were cut to fit protocol.max_text_tokens or the model's context."
        if self._prompted.generates and mostly_unmatched(found := self._stored.gather("generated")):
            yield unmatched_notice(found, written, self._prompted.question, prompt)

    def _answers(self) -> dict[str, Any]:
        prompted = self._prompted
        if not prompted.asks:
            return {"answers": None}
        raw, generated = self._stored.gather("scores"), self._stored.gather("generated")
        orders = prompted.orders(self._corpus.texts)
        bias = label_bias(raw, orders, prompted.question.orders or 1)
        scores = LabelScores(raw, orders, bias * prompted.settings.protocol.debias)
        return {
            "answers": prompted.answers(scores.debiased, generated),
            "raw_answers": prompted.answers(raw, generated),
            "scores": scores,
        }

    def _fill(self, names: Sequence[str]) -> float:
        missing = [name for name in names if not self._entry.has(name)]
        if not missing:
            return 0.0
        reader = self._prompted.reader()
        start = time.perf_counter()
        total, left = (sum(len(self._shards[name]) for name in some) for some in (names, missing))
        layers, width = reader.shape
        size = left * (layers + 1) * width * (4 if self._prompted.dtype == "float32" else 2)
        say(f"Reading {left:,} texts adds {decimal(size)} to {self._entry.folder}")
        self._entry.require_space(size)
        watch = AnswerWatch(self._prompted.question, reader.render(self._corpus.texts[0]))
        with progress("Reading", total, total - left) as advance:
            for name in missing:
                texts = self._shards[name]
                with self._entry.lock(name):
                    if self._entry.has(name):
                        advance(len(texts))
                        continue
                    output = reader.read(texts, advance, watch)
                    self._entry.write(name, self._arrays(output, reader.render(texts[0])))
        return time.perf_counter() - start

    def _arrays(self, output: "BatchOutput", prompt: str) -> Arrays:
        arrays = {
            "depth": np.array(len(output.features)),
            "prompt": np.frombuffer(prompt.encode(), np.uint8),
            "scores": output.scores,
            "generated": output.generated,
            "text_tokens": output.text_tokens,
            "truncated": output.truncated,
        }
        if self._prompted.generates:
            arrays |= encode_written(output.written)
        vectors = {f"layer-{index}": layer for index, layer in enumerate(output.features)}
        for name, values in (vectors | {"embeddings": output.embeddings}).items():
            arrays |= self._stored.encode(name, values)
        return arrays


def cached_shards(key: str, text_count: int, dtype: str, cache: Cache) -> Shards:
    """Where the readings of this key are, or will be, in the cache."""
    names = tuple(f"shard-{index:05d}" for index in range(math.ceil(text_count / SHARD_ITEMS)))
    return Shards(cache.entry("readings", key), names, dtype)

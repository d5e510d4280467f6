"""The reading stage: run the model over those of a corpus's texts that the cache lacks."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.filesize import decimal

from affexp.cache import Cache, content_key
from affexp.cache.claims import claiming
from affexp.cache.keys import text_hashes
from affexp.console import progress, say
from affexp.data.corpus import Corpus
from affexp.errors import AffexpError
from affexp.lm.checkpoint import IN_MEMORY, find_checkpoint
from affexp.lm.folder_digest import former_commit
from affexp.lm.hardware import choose_dtype, process_share
from affexp.lm.question import Question
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.adoption import FormerReadings, shorter_versions
from affexp.study.lookup import CachedReadings, Lookup, Need, all_layers
from affexp.study.scores import LabelScores, label_bias
from affexp.study.shards import KIND, Layout, Shard, merge_small_shards, write_shard
from affexp.study.unmatched import AnswerWatch, mostly_unmatched, unmatched_notice

if TYPE_CHECKING:
    from affexp.lm.loading import LanguageModel
    from affexp.lm.reader import Reader

# The version of what a reading means. How it is stored has its own, in shards.py.
FORMAT = 1
SHARD_ITEMS = 1024

_WAIT_SECONDS = 0.25
# Threads share the loaded model, and its hooks.
_ONE_READER = threading.Lock()


class PromptedModel:
    """A model and the question put to it. Nothing is loaded until `load` or `reader` is used."""

    def __init__(self, settings: Settings, labels: Sequence[str], cache: Cache) -> None:
        self.settings, self._cache = settings, cache
        self.checkpoint = find_checkpoint(settings.model.name, settings.model.revision, cache)
        self.dtype = choose_dtype(settings.model, self.checkpoint.stored_dtype)
        self.question = Question.of(settings, labels, self.checkpoint.kind)
        self.asks = bool(self.question.words)
        self.generates = self.asks and settings.protocol.answer != "score"

    @cached_property
    def key(self) -> str:
        """A hash of all that decides a text's reading. The commit covers the chat template."""
        return self._key_with(self.checkpoint.commit)

    @cached_property
    def former_commit(self) -> str:
        """The commit in what 0.1.0 stored, where more of a folder's files counted."""
        return former_commit(self.checkpoint, self._cache)

    @cached_property
    def former_key(self) -> str:
        """The key that goes with `former_commit`."""
        return self._key_with(self.former_commit)

    @property
    def description(self) -> str:
        """What tells these readings from others in the cache's listing."""
        model, protocol = self.settings.model, self.settings.protocol
        parts = [
            self.checkpoint.name,
            model.quantization or self.dtype,
            "random weights" if model.weights == "random" else "",
            f"{len(self.question.words)} labels" if self.asks else "no answer",
            f"{protocol.site} pooled by {protocol.pooling}",
        ]
        return ", ".join(filter(None, parts))

    def needed_layers(self, depth: int) -> int:
        """How many layers, from the first, the run needs: all of them for an answer.

        A model in memory is read whole too, since it cannot be loaded again for the others.
        """
        analysis, steered = self.settings.analysis, self.settings.steering.layers
        if self.asks or isinstance(analysis.layers, str):
            return depth
        if self.checkpoint.name.startswith(IN_MEMORY):
            return depth
        layers = np.ravel(analysis.layers)
        if "steering" in analysis.steps and not isinstance(steered, str):
            layers = np.append(layers, steered)
        return int((layers % depth).max()) + 1

    def size(self, texts: int, layers: int, width: int) -> int:
        """The bytes of so many texts' readings, with their embeddings."""
        return texts * (layers + 1) * width * (4 if self.dtype == "float32" else 2)

    def _key_with(self, commit: str) -> str:
        model, protocol = self.settings.model, self.settings.protocol
        answer = {
            "none": None,
            "score": None,
            "generate": protocol.max_new_tokens,
            "first_token": ("first_token", protocol.max_new_tokens),
        }
        return content_key(
            FORMAT,
            commit,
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

    def reader(self, need: Need = all_layers) -> "Reader":
        """A reader of as many layers as `need` says. One of fewer than all gives no answers."""
        from affexp.lm.reader import Reader
        from affexp.lm.sites import find_sites

        model = self.load()
        depth = len(find_sites(model, self.settings.protocol.site))
        layers = range(need(depth)) if need(depth) < depth else None
        return Reader(model, self.question, self.settings, layers)

    def orders(self, texts: Sequence[str]) -> np.ndarray:
        """The number of the label order in each text's prompt."""
        return np.array([self.question.order_of(text) for text in texts])

    def answers(self, scores: np.ndarray, generated: np.ndarray) -> np.ndarray:
        """Each item's answer as an index into the labels, as `protocol.answer` chooses it."""
        return generated if self.generates else scores.argmax(axis=1)


class Extraction:
    """One corpus as one model reads it. `key` hashes both, whatever the cache holds."""

    def __init__(self, prompted: PromptedModel, corpus: Corpus, cache: Cache) -> None:
        self._prompted, self._corpus, self._cache = prompted, corpus, cache
        self.key = content_key(prompted.key, corpus.texts)
        self.entry = cache.entry(KIND, prompted.key)
        self.former = FormerReadings(self.entry, lambda: prompted.former_key, prompted.question)

    def unread(self) -> list[bytes]:
        """The hashes of the texts that remain to be read. Damaged shards are not noticed."""
        return list(self._look_up_widely(self._prompted.needed_layers, verify=False).missing)

    def read_share(self) -> float:
        """Read missing texts until none is left to take, and return the seconds that it took.

        The first process also waits for the texts that others are reading, so it ends with all.
        """
        return self._complete(self._prompted.needed_layers)[1]

    def readings(self) -> Activations:
        """The corpus's activations and answers, after reading whatever is not cached."""
        prompted, corpus = self._prompted, self._corpus
        found, seconds = self._complete(prompted.needed_layers)
        stored = CachedReadings(len(corpus.texts), self._look_up, self.read_deeper, found.pieces)
        layout, first = stored.layout, corpus.texts[0]
        prompt = layout.opening + first.join(prompted.question.around(first)) + layout.closing
        written = stored.written() if prompted.generates else None
        return Activations(
            key=found.key(self.key),
            depth=layout.depth,
            layer=stored.layer,
            labels=corpus.labels,
            gold=corpus.gold,
            groups=corpus.groups,
            embeddings=stored.embeddings,
            text_tokens=stored.array("text_tokens"),
            prompt=prompt,
            notices=tuple(self._notices(stored, prompt, written)),
            provenance={
                "model_commit": prompted.checkpoint.commit,
                "dtype": prompted.dtype,
                "readings_key": self.key,
            },
            seconds=seconds,
            texts=corpus.texts,
            origins=corpus.origins,
            written=written,
            **self._answers(stored),
        )

    def read_deeper(self) -> bool:
        """Read the texts in all layers, unless the model's files have changed or gone."""
        own = self._prompted.checkpoint
        try:
            if find_checkpoint(own.name, own.revision, self._cache) != own:
                return False
        except AffexpError:
            return False
        self._complete(all_layers)
        return True

    @cached_property
    def _hashes(self) -> list[bytes]:
        return text_hashes(self._corpus.texts)

    @cached_property
    def _own_former(self) -> list[Shard]:
        return self.former.adopt(self._corpus.texts)

    def _look_up(self, need: Need, verify: bool = True) -> Lookup:
        return Lookup(self.entry, self._hashes, need, self._own_former, verify)

    def _look_up_widely(self, need: Need, verify: bool = True) -> Lookup:
        """The lookup, after adopting what format 1 holds of this corpus's likely forerunners."""
        found, corpus = self._look_up(need, verify), self._corpus
        if found.missing and (sizes := self.former.unknown_sizes()):
            for texts in filter(None, [corpus.unmasked, *shorter_versions(corpus.texts, sizes)]):
                self.former.adopt(texts)
            found.refresh()
        return found

    def _complete(self, need: Need) -> tuple[Lookup, float]:
        """Where the texts are after reading this process's share, and the seconds of reading."""
        found, seconds = self._look_up_widely(need), 0.0
        self.entry.describe(self._prompted.description)
        for former in {piece.shard.entry for piece in found.pieces} - {self.entry}:
            former.describe(former.description)
        if not found.missing:
            return found, seconds
        if self.entry.is_read_only():
            raise self._incomplete(sum(map(len, found.missing.values())))
        is_first = process_share()[0] == 0
        # Jobs with the same corpus wait here, and so load no second copy of the model.
        with self.entry.lock(self.key) if is_first else nullcontext(), _ONE_READER:
            self.entry.discard_leftovers()
            seconds = self._fill(found, need, waits=is_first)
        merge_small_shards(self.entry, SHARD_ITEMS)
        return self._look_up(need), seconds

    def _fill(self, found: Lookup, need: Need, waits: bool) -> float:
        """Claim and read a shard's worth of texts at a time. The model loads for the first."""
        read, seconds = None, 0.0
        with ExitStack() as stack:
            while found.refresh():
                with claiming(self.entry, found.refresh, SHARD_ITEMS) as hashes:
                    if hashes:
                        read = read or stack.enter_context(self._reading(found, need))
                        start = time.perf_counter()
                        read(hashes)
                        if not found.refresh().keys().isdisjoint(hashes):
                            raise AffexpError(
                                f"What was just written to {self.entry.folder} cannot be read "
                                "back. Check that disk, or set AFFEXP_CACHE to another folder."
                            )
                        seconds += time.perf_counter() - start
                    elif not waits:
                        break
                    elif found.missing:
                        time.sleep(_WAIT_SECONDS)
        return seconds

    @contextmanager
    def _reading(self, found: Lookup, need: Need) -> Iterator[Callable[[list[bytes]], None]]:
        """Load the model, and yield the function that reads and stores the texts of some hashes."""
        prompted, texts = self._prompted, self._corpus.texts
        reader = prompted.reader(need)
        layers, width = reader.shape
        layout = Layout(reader.depth, layers, *_frame(reader, prompted.question))
        total, left = len(set(self._hashes)), len(found.refresh())
        size = prompted.size(left, layers, width)
        others = f" The other {total - left:,} are cached." if left < total else ""
        say(f"Reading {left:,} texts adds {decimal(size)} to {self.entry.folder}.{others}")
        self.entry.require_space(size)
        watch = AnswerWatch(prompted.question, reader.render(texts[0]))
        text_of = dict(zip(self._hashes, texts, strict=True))
        with progress("Reading", total, total - left) as advance:

            def read(hashes: list[bytes]) -> None:
                nonlocal left
                # Other processes may have read some.
                advance(left - len(found.missing))
                left = len(found.missing) - len(hashes)
                output = reader.read([text_of[one] for one in hashes], advance, watch)
                write_shard(self.entry, hashes, layout, output, prompted.dtype)

            yield read
            advance(left - len(found.missing))

    def _incomplete(self, left: int) -> AffexpError:
        return AffexpError(
            f"The cache in {self.entry.root} is read-only, and lacks the readings of {left:,} of "
            f"the {len(self._corpus.texts):,} texts by {self._prompted.checkpoint.name} in "
            f"{self._prompted.dtype}. Set AFFEXP_CACHE to a folder that you can write to, such as "
            "a copy of this one. If they should be there, give the model.dtype, prompt and "
            "protocol that they were read with"
            + ("." if self._prompted.asks else ", and no deeper analysis.layers.")
        )

    def _notices(
        self, stored: CachedReadings, prompt: str, written: Sequence[str | None] | None
    ) -> Iterator[str]:
        if cut := int(stored.array("truncated").sum()):
            yield f"{cut} texts were cut to fit protocol.max_text_tokens or the model's context."
        if self._prompted.generates and mostly_unmatched(found := stored.array("generated")):
            yield unmatched_notice(found, written, self._prompted.question, prompt)

    def _answers(self, stored: CachedReadings) -> dict[str, Any]:
        prompted = self._prompted
        if not prompted.asks:
            return {"answers": None}
        raw, generated = stored.array("scores"), stored.array("generated")
        orders = prompted.orders(self._corpus.texts)
        bias = label_bias(raw, orders, prompted.question.orders or 1)
        scores = LabelScores(raw, orders, bias * prompted.settings.protocol.debias)
        return {
            "answers": prompted.answers(scores.debiased, generated),
            "raw_answers": prompted.answers(raw, generated),
            "scores": scores,
        }


def _frame(reader: "Reader", question: Question) -> tuple[str, str]:
    """What the reader puts before and after the question in every prompt."""
    mark = content_key("a text that is in no template")
    opening, _, closing = reader.render(mark).partition(mark.join(question.around(mark)))
    return opening, closing

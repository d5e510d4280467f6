"""The reading stage: run the model over those of a corpus's texts that the cache lacks."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rich.filesize import decimal

from affexp.cache import Cache, content_key
from affexp.cache.claims import claiming
from affexp.cache.keys import text_hashes
from affexp.console import progress, say
from affexp.data.corpus import Corpus
from affexp.errors import AffexpError
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.hardware import process_share
from affexp.lm.question import Question
from affexp.study.activations import Activations
from affexp.study.adoption import FormerReadings, shorter_versions
from affexp.study.lookup import CachedReadings, Lookup, Need, all_layers
from affexp.study.prompted import PromptedModel
from affexp.study.scores import LabelScores, label_bias
from affexp.study.shards import KIND, Layout, Shard, merge_small_shards, write_shard
from affexp.study.unmatched import AnswerWatch, mostly_unmatched, unmatched_notice

if TYPE_CHECKING:
    from affexp.lm.reader import Reader

SHARD_ITEMS = 1024

_WAIT_SECONDS = 0.25
# Threads share the loaded model, and its hooks.
_ONE_READER = threading.Lock()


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

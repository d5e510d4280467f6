"""Adopt readings of format 1, whose entries belong to one corpus each and do not name its texts.

Such an entry's key hashes the prompted model's key with the texts, so a guess at them can be
tested. After a right guess, a link makes its shards serve every corpus.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from affexp.cache import Cache, Entry, content_key
from affexp.cache.keys import text_hashes
from affexp.data.corpus import Corpus
from affexp.data.sources import load_source
from affexp.errors import AffexpError
from affexp.lm.question import Question
from affexp.settings import DatasetSettings
from affexp.study.shards import (
    FORMER_PREFIX,
    KIND,
    PREFIX,
    Layout,
    Shard,
    former_shards,
    former_start,
    is_intact,
    linked,
    write_link,
)


class FormerReadings:
    """The entries of format 1 in a cache, as far as they concern one prompted model.

    `entry` holds that model's readings today, and `former_key()` is the key that it had then.
    """

    def __init__(self, entry: Entry, former_key: Callable[[], str], question: Question) -> None:
        self._entry, self._former_key, self._question = entry, former_key, question
        self._cache = Cache(entry.root)

    def adopt(self, texts: Sequence[str]) -> list[Shard]:
        """The shards that were read for exactly these texts, which are linked if they are not."""
        keys = dict.fromkeys([self._entry.key, self._former_key()]) if self._sizes else ()
        for former in (self._cache.entry(KIND, content_key(key, texts)) for key in keys):
            if layout := self._layout(former, texts):
                hashes = text_hashes(texts)
                if former not in _links(self._entry):
                    with suppress(AffexpError):
                        write_link(self._entry, hashes, layout, former)
                return former_shards(former, hashes, layout)
        return []

    def unknown_sizes(self) -> set[int]:
        """The numbers of texts in the entries that no model has adopted yet."""
        if not self._sizes:
            return set()
        known = {former for entry in self._cache.entries(KIND) for former in _links(entry)}
        return {size for former, size in self._sizes.items() if former not in known}

    @cached_property
    def _sizes(self) -> dict[Entry, int]:
        """Each entry of format 1, with the number of texts that its description gives, or 0."""
        sizes = {}
        for entry in self._cache.entries(KIND):
            # Another user's entry may be closed, and then is of no use.
            with suppress(AffexpError):
                if entry.names(FORMER_PREFIX):
                    count = re.search(r", (\d+) texts$", entry.description)
                    sizes[entry] = int(count[1]) if count else 0
        return sizes

    def _layout(self, former: Entry, texts: Sequence[str]) -> Layout | None:
        """The layout of the first intact shard, which holds the prompt of its first text."""
        name = next(filter(partial(is_intact, former), former.names(FORMER_PREFIX)), None)
        if name is None:
            return None
        stored, text = former.read(name, "depth", "prompt"), texts[former_start(name)]
        question = text.join(self._question.around(text))
        opening, _, closing = stored["prompt"].tobytes().decode().rpartition(question)
        return Layout(int(stored["depth"]), int(stored["depth"]), opening, closing)


def shorter_versions(texts: Sequence[str], sizes: Iterable[int]) -> Iterator[Sequence[str]]:
    """What a corpus was before rows were added to its end or its start, for each earlier size."""
    for size in sizes:
        if 0 < size < len(texts):
            yield from (texts[:size], texts[-size:])


def adopt_other_samples(former: FormerReadings, dataset: DatasetSettings) -> None:
    """Adopt what was read of the same source under another `max_per_class`, or under none."""
    if sizes := former.unknown_sizes():
        for sample in _samples(dataset, sizes):
            for texts in filter(None, [sample.texts, sample.unmasked]):
                former.adopt(texts)


def _samples(dataset: DatasetSettings, sizes: set[int]) -> Iterator[Corpus]:
    def capped(most: int | None) -> Corpus:
        source = load_source(dataset.model_copy(update={"max_per_class": most}))
        assert isinstance(source, Corpus), "a cap does not change the kind of source"
        return source

    yield (whole := capped(None))
    counts = np.unique(whole.gold, return_counts=True)[1]
    caps = np.arange(1, counts.max())
    kept = sum(np.minimum(caps, count) for count in counts)
    yield from map(capped, caps[np.isin(kept, list(sizes))].tolist())


def _links(entry: Entry) -> Iterator[Entry]:
    with suppress(AffexpError):
        for name in entry.names(PREFIX):
            if (former := linked(entry, name)) and entry.has(name):
                yield former

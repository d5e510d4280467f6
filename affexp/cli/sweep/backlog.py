"""What a command's jobs will add to the cache: the texts left to read, and their probes."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from rich.filesize import decimal

from affexp.analyses.transfer.second import second_corpus
from affexp.cache import Cache, Entry, content_key
from affexp.cache.packing import pack_hashes, unpack_hashes
from affexp.data.corpus import Corpus
from affexp.errors import AffexpError
from affexp.settings import DatasetSettings
from affexp.study.adoption import adopt_other_samples
from affexp.study.extraction import Extraction
from affexp.study.lookup import Lookup, all_layers
from affexp.study.matching import peers
from affexp.study.probes import stored_bytes
from affexp.study.prompted import PromptedModel
from affexp.study.stages import Study, resolve_layers
from affexp.study.threshold import large_enough

_WIDTH_KEYS = ("hidden_size", "d_model", "n_embd", "dim")
_PROBING_STEPS = {"geometry", "shape", "intervals", "uncertainty", "controls"}


@dataclass
class _Unread:
    """The hashes of the texts that an entry lacks, and the bytes of one reading, or 0."""

    hashes: np.ndarray = field(default_factory=lambda: pack_hashes([]))
    size: int = 0


class Backlog:
    """Takes each job's study in turn, and keeps none. A text counts once for a model and prompt.

    It also adopts the readings of format 1 that any job can name, so that they serve all jobs.
    """

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._unread: dict[Entry, _Unread] = {}
        self._probes: dict[tuple[str, int], int] = {}

    def add(self, study: Study) -> None:
        """Note the texts of this job. Trouble with the cache is left for the job to report."""
        settings = study.settings
        sections = {"model", "dataset", "transfer", "prompt", "protocol", "steering"}
        job = content_key(
            settings.model_dump_json(include=sections),
            settings.analysis.model_dump_json(include={"layers", "steps", "match_models"}),
        )
        if not isinstance(study.source, Corpus):
            return
        with suppress(AffexpError):
            self._add_probes(study, study.source)
        if job in self._seen:
            return
        self._seen.add(job)
        with suppress(AffexpError):
            for one in (study, *peers(study)):
                self._add_texts(one.prompted, study.source, settings.dataset)
            if "transfer" in settings.analysis.steps:
                self._add_texts(study.prompted, second_corpus(study).source, settings.transfer)

    def notice(self, is_sweep: bool = True) -> str | None:
        """How many texts remain, their size and that of the probes, or None if no job has texts.

        A single job states its texts when it starts to read them, so only its probes are given.
        """
        if not self._unread:
            return None
        counts = {}
        for entry, unread in self._unread.items():
            # A later job may have adopted what an earlier one lacked.
            found = Lookup(entry, unpack_hashes(unread.hashes), all_layers, verify=False)
            counts[entry] = len(found.missing)
        sizes = [count * self._unread[entry].size for entry, count in counts.items() if count]
        most = decimal(sum(self._probes.values())) if self._probes else None
        if not is_sweep:
            return f"The probes will add up to {most} to the cache." if most and sizes else None
        probes = f" Its probes take up to {most}." if most else ""
        if not sizes:
            return f"Every text of the sweep has been read before.{probes}"
        size = f", which add about {decimal(sum(sizes))} to the cache" if all(sizes) else ""
        return f"The sweep has {sum(counts.values()):,} texts left to read{size}.{probes}"

    def _add_probes(self, study: Study, corpus: Corpus) -> None:
        """Note the size of this job's probes. Jobs that differ only after them share them."""
        settings, analysis = study.settings, study.settings.analysis
        depth = study.prompted and study.prompted.checkpoint.depth
        is_kept = settings.cache and _PROBING_STEPS.intersection(analysis.steps)
        if not (is_kept and depth and corpus.labels and study.extraction):
            return
        counts = np.bincount(corpus.gold, minlength=len(corpus.labels)).tolist()
        kept = large_enough(dict(zip(corpus.labels, counts, strict=True)), settings)
        sizes = [min(count, analysis.items_per_class or count) for count in kept.values()]
        fitting = settings.seed, settings.protocol.model_dump(), analysis.probe_c, analysis.items
        key = content_key(study.extraction.key, sizes, fitting)
        if size := stored_bytes(sizes, 1):
            for layer in resolve_layers("analysis.layers", analysis.layers, depth):
                self._probes[key, layer] = size

    def _add_texts(
        self, prompted: PromptedModel | None, corpus: object, dataset: DatasetSettings
    ) -> None:
        if prompted is None or not isinstance(corpus, Corpus):
            return
        extraction = Extraction(prompted, corpus, Cache())
        if hashes := extraction.unread():
            with suppress(AffexpError):
                adopt_other_samples(extraction.former, dataset)
        unread = self._unread.setdefault(extraction.entry, _Unread())
        unread.hashes = pack_hashes({*unpack_hashes(unread.hashes), *hashes})
        depth, config = prompted.checkpoint.depth, prompted.checkpoint.text_config
        if hashes and depth:
            width = next(filter(None, map(config.get, _WIDTH_KEYS)), 0)
            unread.size = max(unread.size, prompted.size(1, prompted.needed_layers(depth), width))

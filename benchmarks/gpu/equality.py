"""Whether a device gives the readings, label scores and probes that the CPU gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

import numpy as np

from affexp.cache import Cache
from affexp.lm.loading import release_model
from affexp.settings import make_settings
from benchmarks.gpu.workload import Size, demo_tokenizer, joined_texts, random_gemma
from benchmarks.probes import synthetic
from benchmarks.timed_reading import fresh_extraction, relative_gaps

# The limits on a vector's relative gap, and on a label's log-probability. Those of bfloat16 are
# four to five times what its rounding causes on a CPU.
_LIMITS = {"float32": (1e-3, 1e-3), "bfloat16": (0.03, 0.5)}
_LOG_ODDS_LIMIT, _ACCURACY_LIMIT = 0.05, 0.01
# A window this short sends the long texts through padded batches, and the others are packed.
_WINDOW, _LONG = 192, 24
# Labels that start alike are scored from further positions.
_ALIKE = {"annoyance": "anger at times", "grief": "sadness at times"}


@dataclass(frozen=True)
class Check:
    """The largest `gap` between two results that should be equal, and how large it may be."""

    name: str
    gap: float
    limit: float

    @property
    def passed(self) -> bool:
        """False for a gap that is NaN, too."""
        return bool(self.gap <= self.limit)


def reading_checks(size: Size, device: str) -> Iterator[Check]:
    """Two blocks at full width, loaded from a folder, beside the CPU's reading in float32."""
    with TemporaryDirectory() as folder:
        network = random_gemma(size, device, num_hidden_layers=2, sliding_window=_WINDOW)
        network.save_pretrained(folder)
        demo_tokenizer().save_pretrained(folder)
        del network
        vectors, scores, _ = _read(folder, size, "cpu", "float32")
        for dtype, (vector_limit, score_limit) in _LIMITS.items():
            found, scored, packs = _read(folder, size, device, dtype)
            yield Check(f"Readings, {dtype}", relative_gaps(found, vectors).max(), vector_limit)
            yield Check(f"Label scores, {dtype}", np.abs(scored - scores).max(), score_limit)
            yield Check(f"Packing is refused, {dtype}", int(not packs), 0)
        release_model()


def probe_checks(size: Size, device: str) -> Iterator[Check]:
    """The held-out log-odds and accuracies of every pair of a few classes, beside the CPU's."""
    for name, standardize in {"standardised": True, "unscaled": False}.items():
        ours, theirs = (_fit(size, where, standardize) for where in (device, "cpu"))
        yield Check(f"Probe log-odds, {name}", np.abs(ours[0] - theirs[0]).max(), _LOG_ODDS_LIMIT)
        yield Check(f"Probe accuracy, {name}", np.abs(ours[1] - theirs[1]).max(), _ACCURACY_LIMIT)


def _read(folder: str, size: Size, device: str, dtype: str) -> tuple[np.ndarray, np.ndarray, bool]:
    """The vectors of every layer and of the embeddings, the scores, and whether the model packs."""
    settings = make_settings(
        model={"name": folder, "device": device, "dtype": dtype}, prompt={"label_words": _ALIKE}
    )
    corpus = joined_texts([2] * size.compared + [_LONG] * 2)
    with fresh_extraction(settings, corpus) as (reader, extraction):
        assert reader.task.model.device.type == device
        readings = extraction.readings()
        assert readings.embeddings and readings.scores
        vectors = [*map(readings.layer, range(readings.depth)), readings.embeddings()]
        return np.stack(vectors), readings.scores.raw, reader.packing_limit > 0


def _fit(size: Size, device: str, standardize: bool) -> tuple[np.ndarray, np.ndarray]:
    # A cache's keys leave the device out, so each side needs a cache of its own.
    study = synthetic(size.few_classes, standardize, device, size.width, size.largest)
    probes = replace(study, cache=Cache.temporary()).probes
    return np.concatenate(probes.held_out(0)), probes.accuracy(0)

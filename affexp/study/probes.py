"""The probe stage: a hyperplane for every pair of kept classes, layer and test fold."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affexp.cache import Arrays, Cache, Entry, content_key
from affexp.errors import AffexpError
from affexp.lm.hardware import choose_device
from affexp.numerics.logistic import fit_pairs
from affexp.numerics.scaling import standardizer
from affexp.settings import Settings
from affexp.study.readings import Readings
from affexp.study.selection import Selection

FORMAT = 1
# The weights and margins of the pairs that are solved together; the solver holds a dozen copies.
BATCH_VALUES = 12_000_000


@dataclass(frozen=True, eq=False)
class LayerProbes:
    """One layer's probes, in the order of `Selection.pairs` and `Selection.test_folds`.

    `weights` is pairs x folds x width and `intercepts` is pairs x folds. They apply to unscaled
    vectors: `x @ weights + intercepts` is the log-odds of the pair's second class. Dividing that by
    `lengths` gives the distance to the hyperplane in the space where the probe was fitted.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    lengths: np.ndarray


class Probes:
    """Fits each pair of a layer once, whichever selection or process asks for it.

    `key` identifies the way of fitting, and `seconds` is the time that fitting has taken so far.
    """

    def __init__(
        self, readings: Readings, selection: Selection, settings: Settings, cache: Cache
    ) -> None:
        self._readings, self._selection, self._settings = readings, selection, settings
        self._cache = cache
        self.key = content_key(FORMAT, settings.protocol.standardize, settings.analysis.probe_c)
        self.seconds = 0.0

    def at(self, layer: int) -> LayerProbes:
        stored = self._stored(layer, "weights", "intercepts", "lengths")
        return LayerProbes(*(np.stack(values) for values in stored))

    def accuracy(self, layer: int) -> np.ndarray:
        """Each pair's accuracy on its test folds. An item on the hyperplane counts one half."""
        signs = (
            np.sign(log_odds).reshape(2, -1).sum(axis=1, dtype=float) / len(log_odds)
            for log_odds in self.held_out(layer)
        )
        return np.array([(1 + second - first) / 2 for first, second in signs])

    def held_out(self, layer: int) -> list[np.ndarray]:
        """For each pair, the log-odds of its `held_out_items` by the probe that did not see them."""
        return self._stored(layer, "held_out")[0]

    def held_out_items(self, first: int, second: int) -> np.ndarray:
        """The pair's items in the test folds: the first class's, then as many of the second's."""
        selection = self._selection
        items = np.concatenate(selection.pair_sample(first, second))
        return items[np.isin(selection.folds[items], selection.test_folds)]

    @cached_property
    def _samples(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [self._selection.pair_sample(*pair) for pair in self._selection.pairs]

    @cached_property
    def _pair_keys(self) -> list[str]:
        return [content_key(sample) for sample in self._samples]

    def _stored(self, layer: int, *names: str) -> list[list[np.ndarray]]:
        """For each name, every pair's array."""
        selection = self._selection
        key = content_key(
            self.key, self._readings.key, layer, selection.folds, selection.test_folds
        )
        entry = self._cache.entry("probes", key)
        if self._missing(places := _places(entry)):
            with entry.lock():
                self._fit(layer, entry, self._missing(_places(entry)))
            places = _places(entry)
        wanted = [places[pair] for pair in self._pair_keys]
        parts = {part: _read_pairs(entry, part, names) for part in dict(wanted)}
        return [[parts[part][name][index] for part, index in wanted] for name in names]

    def _missing(self, places: dict[str, tuple[str, int]]) -> list[int]:
        return [index for index, pair in enumerate(self._pair_keys) if pair not in places]

    def _fit(self, layer: int, entry: Entry, pairs: Sequence[int]) -> None:
        if not pairs:
            return
        start = time.perf_counter()
        x = self._readings.layer(layer)
        scale = standardizer(x)[1] if self._settings.protocol.standardize else np.ones(x.shape[1])
        entry.describe(f"layer {layer}, {len(x)} items")
        for batch in self._batches(pairs, x.shape[1]):
            arrays = self._fit_batch(layer, x, scale, batch)
            entry.write(content_key(arrays["pairs"]), arrays)
        self.seconds += time.perf_counter() - start

    def _batches(self, pairs: Sequence[int], width: int) -> Iterator[np.ndarray]:
        sizes = [2 * len(self._samples[pair][0]) + width for pair in pairs]
        numbers = np.cumsum(sizes) * len(self._selection.test_folds) // BATCH_VALUES
        return (np.array(pairs)[numbers == number] for number in np.unique(numbers))

    def _fit_batch(self, layer: int, x: np.ndarray, scale: np.ndarray, batch: np.ndarray) -> Arrays:
        selection, settings = self._selection, self._settings
        samples = [self._samples[pair] for pair in batch]
        tested = selection.folds == np.array(selection.test_folds)[:, None]
        device = choose_device(settings.model.device)
        fits = fit_pairs(
            x, scale, self._readings.gold, samples, ~tested, settings.analysis.probe_c, device
        )
        if not fits.converged.all():
            first, second = selection.pairs[batch[fits.converged.all(axis=1).argmin()]]
            raise AffexpError(
                f"The probe of {selection.classes[first]!r} against {selection.classes[second]!r} "
                f"in layer {layer} did not converge. Lower analysis.probe_c"
                + ("." if settings.protocol.standardize else ", or set protocol.standardize=true.")
            )
        held_out = [
            log_odds.T[tested.T[np.concatenate(sample)]]
            for log_odds, sample in zip(fits.log_odds, samples, strict=True)
        ]
        return {
            "pairs": np.frombuffer(
                " ".join(self._pair_keys[pair] for pair in batch).encode(), "u1"
            ),
            "weights": fits.weights.astype(np.float32),
            "intercepts": fits.intercepts,
            "lengths": fits.lengths,
            "held_out": np.concatenate(held_out),
            "ends": np.cumsum([len(values) for values in held_out]),
        }


def _places(entry: Entry) -> dict[str, tuple[str, int]]:
    """The part that holds each stored pair, and its index there."""
    return {
        pair: (part, index)
        for part in entry.parts()
        for index, pair in enumerate(entry.read(part, "pairs")["pairs"].tobytes().decode().split())
    }


def _read_pairs(entry: Entry, part: str, names: Sequence[str]) -> dict[str, Sequence[np.ndarray]]:
    arrays = entry.read(part, "ends", *names)
    return {
        name: np.split(arrays[name], arrays["ends"][:-1])
        if name == "held_out"
        else list(arrays[name])
        for name in names
    }

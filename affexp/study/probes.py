"""The probe stage: a hyperplane for every pair of kept classes, layer and test fold."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from affexp.cache import Arrays, Cache, Entry, content_key
from affexp.cache.code import Code
from affexp.console import progress
from affexp.errors import AffexpError
from affexp.numerics.logistic.held_out import accuracy, distances, held_out_log_odds
from affexp.numerics.parallel import MEMORY, side_by_side
from affexp.numerics.scaling import standardizer
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.selection import Selection

_CODE = Code(__file__, within="affexp.numerics")
# The weights and margins of the pairs that are solved together; the solver holds a dozen copies.
BATCH_VALUES = 12_000_000
# Weights outweigh the readings and no analysis needs them, so they are stored only on request.
_SCORES, _HYPERPLANES = "probes", "hyperplanes"
_WEIGHTS = ("weights", "intercepts", "lengths")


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

    `key` identifies the way of fitting, and `seconds` is the time that this process has spent on
    fitting probes, for any study.
    """

    seconds: ClassVar[float] = 0.0

    def __init__(
        self, readings: Activations, selection: Selection, settings: Settings, cache: Cache
    ) -> None:
        self._readings, self._selection, self._settings = readings, selection, settings
        self._cache = cache
        self.key = content_key(_CODE.key, settings.protocol.standardize, settings.analysis.probe_c)

    def fit(self, layers: Sequence[int], *, weights: bool = False) -> None:
        """Fit the scores, or the weights, that these layers lack: a layer on each core."""
        kind = _HYPERPLANES if weights else _SCORES
        if not (lacking := [layer for layer in layers if self._missing(layer, kind)]):
            return
        # torch takes seconds to import, and cached probes do without it.
        from affexp.lm.hardware import choose_device

        start, size = time.perf_counter(), MEMORY
        if len(lacking) > 1 and choose_device(self._settings.model.device).type == "cpu":
            # The layer, its rotated copy, and the solver's values.
            size = 2 * self._readings.layer(lacking[0]).nbytes + 12 * 4 * BATCH_VALUES
        items = sum(map(len, self._selection.members))
        with progress(f"Probing {items:,} items", len(lacking)) as advance:
            for _ in side_by_side(lambda layer: self._fit_layer(layer, kind), lacking, size):
                if len(lacking) > 1:
                    advance(1)
        Probes.seconds += time.perf_counter() - start

    def at(self, layer: int) -> LayerProbes:
        """The layer's weights."""
        stored = self._stored(layer, _HYPERPLANES, *_WEIGHTS)
        return LayerProbes(
            *(np.stack([part[name][index] for part, index in stored]) for name in _WEIGHTS)
        )

    def requests(self, layer: int) -> int:
        """How often weights of this layer have been fitted, for any selection."""
        return len(self._entry(layer, _HYPERPLANES).parts())

    def accuracy(self, layer: int) -> np.ndarray:
        """Each pair's accuracy on its test folds. An item on the hyperplane counts one half."""
        stored = self._stored(layer, _SCORES, "accuracy")
        return np.array([part["accuracy"][index] for part, index in stored])

    def held_out(self, layer: int) -> list[np.ndarray]:
        """Each pair's log-odds for its `held_out_items`, by the probe that did not see them."""
        return self._ragged(layer, "log_odds")

    def held_out_items(self, first: int, second: int) -> np.ndarray:
        """The pair's items in the test folds: the first class's, then as many of the second's."""
        selection = self._selection
        items = np.concatenate(selection.pair_sample(first, second))
        return items[np.isin(selection.folds[items], selection.test_folds)]

    def margins(self, layer: int) -> list[np.ndarray]:
        """The distances of each pair's `margin_items` toward its second class."""
        return self._ragged(layer, "margins")

    @cached_property
    def margin_items(self) -> list[np.ndarray]:
        """For each pair, the answers that mistake one class for the other, and its held-out items.

        A pair without such errors has none, nor has any pair unless only correct items train it.
        """
        readings, selection = self._readings, self._selection
        if readings.answers is None or self._settings.analysis.items != "correct":
            return [np.arange(0)] * len(selection.pairs)
        # With one split, its probe also scores the other folds' errors, unless a copy trained it.
        correct, tested = readings.correct, np.isin(selection.folds, selection.test_folds)
        seen = ~tested & np.isin(readings.groups, readings.groups[correct])
        errors = np.flatnonzero(~correct & ~seen)
        lower, higher = np.sort([readings.gold[errors], readings.answers[errors]], axis=0)
        found, labels = [], selection.label_index
        for first, second in selection.pairs:
            items = errors[(lower == labels[first]) & (higher == labels[second])]
            found.append(
                np.union1d(items, self.held_out_items(first, second)) if len(items) else items
            )
        return found

    @cached_property
    def _samples(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [self._selection.pair_sample(*pair) for pair in self._selection.pairs]

    @cached_property
    def _pair_keys(self) -> list[str]:
        return [content_key(*pair) for pair in zip(self._samples, self.margin_items, strict=True)]

    @cached_property
    def _folds_key(self) -> str:
        return content_key(self._selection.folds, self._selection.test_folds)

    def _entry(self, layer: int, kind: str) -> Entry:
        key = content_key(self.key, self._readings.key, layer, self._folds_key)
        return self._cache.entry(kind, key)

    def _ragged(self, layer: int, name: str) -> list[np.ndarray]:
        bounds = f"{name}_bounds"
        return [
            part[name][part[bounds][index] : part[bounds][index + 1]]
            for part, index in self._stored(layer, _SCORES, name, bounds)
        ]

    def _stored(self, layer: int, kind: str, *names: str) -> list[tuple[Arrays, int]]:
        """These arrays of each pair's part and its index there, fitting the missing pairs."""
        self.fit([layer], weights=kind == _HYPERPLANES)
        entry = self._entry(layer, kind)
        places = _places(entry)
        wanted = [places[pair] for pair in self._pair_keys]
        parts = {part: entry.read(part, *names) for part in dict(wanted)}
        return [(parts[part], index) for part, index in wanted]

    def _missing(self, layer: int, kind: str) -> list[int]:
        places = _places(self._entry(layer, kind))
        return [index for index, pair in enumerate(self._pair_keys) if pair not in places]

    def _fit_layer(self, layer: int, kind: str) -> None:
        with self._entry(layer, _SCORES).lock():
            if not (pairs := self._missing(layer, kind)):
                return
            x, entry = self._readings.layer(layer), self._entry(layer, kind)
            scale = self._scale(layer, x)
            for batch in self._batches(pairs, x.shape[1]):
                keys = " ".join(self._pair_keys[pair] for pair in batch)
                arrays = self._fit_batch(layer, x, scale, batch, kind)
                entry.describe(f"layer {layer} of {len(x)} items")
                entry.write(
                    content_key(keys), arrays | {"pairs": np.frombuffer(keys.encode(), np.uint8)}
                )

    def _scale(self, layer: int, x: np.ndarray) -> np.ndarray:
        if not self._settings.protocol.standardize:
            return np.ones(x.shape[1])
        key = content_key(_CODE.key, self._readings.key, layer)
        return self._cache.get_or_compute("scales", key, lambda: {"scale": standardizer(x)[1]})[
            "scale"
        ]

    def _batches(self, pairs: Sequence[int], width: int) -> Iterator[np.ndarray]:
        sizes = [2 * len(self._samples[pair][0]) + width for pair in pairs]
        batches = np.cumsum(sizes) * len(self._selection.test_folds) // BATCH_VALUES
        return (np.array(pairs)[batches == number] for number in np.unique(batches))

    def _fit_batch(
        self, layer: int, x: np.ndarray, scale: np.ndarray, batch: np.ndarray, kind: str
    ) -> Arrays:
        from affexp.lm.hardware import choose_device
        from affexp.numerics.logistic.pairs import fit_pairs

        selection, settings = self._selection, self._settings
        samples = [self._samples[pair] for pair in batch]
        tested = selection.folds == np.array(selection.test_folds)[:, None]
        device = choose_device(settings.model.device)
        fits = fit_pairs(
            x, scale, selection.members, samples, ~tested, settings.analysis.probe_c, device
        )
        if fits.failed.any():
            first, second = selection.pairs[batch[fits.failed.any(axis=1).argmax()]]
            raise AffexpError(
                f"The probe of {selection.classes[first]!r} against {selection.classes[second]!r} "
                f"in layer {layer} did not converge. Lower analysis.probe_c"
                + ("." if settings.protocol.standardize else ", or set protocol.standardize=true.")
            )
        if kind == _HYPERPLANES:
            weights = fits.weights.astype(np.float32), fits.intercepts, fits.lengths
            return dict(zip(_WEIGHTS, weights, strict=True))
        held_out, folds = held_out_log_odds(fits, samples, tested), tested.argmax(axis=0)
        scored = (self.margin_items[pair] for pair in batch)
        margins = [
            distances(fits, index, x[items], folds[items]).astype(np.float32)
            for index, items in enumerate(scored)
        ]
        scores = {"accuracy": np.array([accuracy(log_odds) for log_odds in held_out])}
        for name, values in (("log_odds", held_out), ("margins", margins)):
            scores[name] = np.concatenate(values)
            scores[f"{name}_bounds"] = np.cumsum([0, *map(len, values)])
        return scores


def stored_bytes(class_sizes: Sequence[int], layers: int) -> int:
    """About the most that the scores of all probes between such classes take in the cache.

    That is a number for each item of each pair, and as much again for the probes of correct items
    and of equal classes.
    """
    smaller = np.sort(class_sizes) @ np.arange(len(class_sizes))[::-1]
    return int(2 * 4 * 2 * smaller * layers)


def _places(entry: Entry) -> dict[str, tuple[str, int]]:
    """The part that holds each stored pair, and its index there."""
    return {
        pair: (part, index)
        for part in entry.parts()
        for index, pair in enumerate(entry.read(part, "pairs")["pairs"].tobytes().decode().split())
    }

"""The probe stage: a hyperplane for every pair of kept classes, layer and test fold."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from affexp.cache import Arrays, Cache, Entry, content_key
from affexp.cache.code import Code
from affexp.errors import AffexpError
from affexp.numerics.scaling import standardizer
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.selection import Selection

_CODE = Code(__file__)
# The weights and margins of the pairs that are solved together; the solver holds a dozen copies.
BATCH_VALUES = 12_000_000
# Two kinds of cache entry, because most analyses need no weights.
_SCORES, _HYPERPLANES = "probes", "hyperplanes"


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

    def at(self, layer: int) -> LayerProbes:
        stored = self._stored(layer, _HYPERPLANES)
        return LayerProbes(
            *(
                np.stack([part[name][index] for part, index in stored])
                for name in ("weights", "intercepts", "lengths")
            )
        )

    def accuracy(self, layer: int) -> np.ndarray:
        """Each pair's accuracy on its test folds. An item on the hyperplane counts one half."""
        return np.array([part["accuracy"][index] for part, index in self._stored(layer, _SCORES)])

    def held_out(self, layer: int) -> list[np.ndarray]:
        """Each pair's log-odds for its `held_out_items`, by the probe that did not see them."""
        return [
            part["log_odds"][part["bounds"][index] : part["bounds"][index + 1]]
            for part, index in self._stored(layer, _SCORES)
        ]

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

    def _entry(self, layer: int, kind: str) -> Entry:
        folds = self._selection.folds, self._selection.test_folds
        return self._cache.entry(kind, content_key(self.key, self._readings.key, layer, folds))

    def _stored(self, layer: int, kind: str) -> list[tuple[Arrays, int]]:
        """Each pair's part and its index there, after fitting the pairs that have none."""
        entry = self._entry(layer, kind)
        if self._missing(entry):
            with self._entry(layer, _SCORES).lock():
                if missing := self._missing(entry):
                    self._fit(layer, missing)
        places = _places(entry)
        wanted = [places[pair] for pair in self._pair_keys]
        parts = {name: entry.read(name) for name in dict(wanted)}
        return [(parts[name], index) for name, index in wanted]

    def _missing(self, entry: Entry) -> list[int]:
        places = _places(entry)
        return [index for index, pair in enumerate(self._pair_keys) if pair not in places]

    def _fit(self, layer: int, pairs: Sequence[int]) -> None:
        start = time.perf_counter()
        x = self._readings.layer(layer)
        scale = standardizer(x)[1] if self._settings.protocol.standardize else np.ones(x.shape[1])
        sizes = [2 * len(self._samples[pair][0]) + x.shape[1] for pair in pairs]
        batches = np.cumsum(sizes) * len(self._selection.test_folds) // BATCH_VALUES
        for number in np.unique(batches):
            batch = np.array(pairs)[batches == number]
            keys = " ".join(self._pair_keys[pair] for pair in batch)
            for kind, arrays in self._fit_batch(layer, x, scale, batch).items():
                entry = self._entry(layer, kind)
                entry.describe(f"layer {layer} of {len(x)} items")
                entry.write(
                    content_key(keys), arrays | {"pairs": np.frombuffer(keys.encode(), np.uint8)}
                )
        Probes.seconds += time.perf_counter() - start

    def _fit_batch(
        self, layer: int, x: np.ndarray, scale: np.ndarray, batch: np.ndarray
    ) -> dict[str, Arrays]:
        # torch takes seconds to import, and cached probes do without it.
        from affexp.lm.hardware import choose_device
        from affexp.numerics.logistic.pairs import fit_pairs

        selection, settings = self._selection, self._settings
        samples = [self._samples[pair] for pair in batch]
        tested = selection.folds == np.array(selection.test_folds)[:, None]
        device = choose_device(settings.model.device)
        fits = fit_pairs(
            x, scale, selection.members, samples, ~tested, settings.analysis.probe_c, device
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
            _HYPERPLANES: {
                "weights": fits.weights.astype(np.float32),
                "intercepts": fits.intercepts,
                "lengths": fits.lengths,
            },
            _SCORES: {
                "accuracy": np.array([_accuracy(log_odds) for log_odds in held_out]),
                "log_odds": np.concatenate(held_out),
                "bounds": np.cumsum([0, *map(len, held_out)]),
            },
        }


def _accuracy(log_odds: np.ndarray) -> float:
    first, second = np.sign(log_odds).reshape(2, -1).sum(axis=1, dtype=float)
    return (len(log_odds) + second - first) / (2 * len(log_odds))


def _places(entry: Entry) -> dict[str, tuple[str, int]]:
    """The part that holds each stored pair, and its index there."""
    return {
        pair: (part, index)
        for part in entry.parts()
        for index, pair in enumerate(entry.read(part, "pairs")["pairs"].tobytes().decode().split())
    }

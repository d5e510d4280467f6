"""The probe stage: a hyperplane for every pair of kept classes, layer and test fold."""

from dataclasses import dataclass

import numpy as np

from affexp.cache import Cache, content_key
from affexp.settings import Settings
from affexp.study.readings import Readings
from affexp.study.selection import Selection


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
    def __init__(
        self, readings: Readings, selection: Selection, settings: Settings, cache: Cache
    ) -> None:
        self._readings, self._selection, self._settings = readings, selection, settings
        self.key = content_key(settings.protocol.standardize, settings.analysis.probe_c)
        self.seconds = 0.0

    def _fit(self, layer: int) -> tuple[LayerProbes, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        x, selection = self._readings.layer(layer), self._selection
        mean, scale = x.mean(0), x.std(0) + 1e-12 if self._settings.protocol.standardize else 1
        z = (x - mean) / scale
        shape = (len(selection.pairs), len(selection.test_folds))
        weights, intercepts, hits = np.empty((*shape, x.shape[1])), np.empty(shape), []
        for index, pair in enumerate(selection.pairs):
            items = np.concatenate(selection.pair_sample(*pair))
            y = np.arange(len(items)) >= len(items) // 2
            right = []
            for fold in selection.test_folds:
                test = selection.folds[items] == fold
                fit = LogisticRegression(max_iter=1000).fit(z[items[~test]], y[~test])
                weights[index, fold], intercepts[index, fold] = fit.coef_[0], fit.intercept_[0]
                right.append(fit.predict(z[items[test]]) == y[test])
            hits.append(np.concatenate(right).mean())
        raw = weights / scale
        return LayerProbes(raw, intercepts - raw @ mean, np.linalg.norm(weights, axis=2)), np.array(
            hits
        )

    def at(self, layer: int) -> LayerProbes:
        return self._fit(layer)[0]

    def accuracy(self, layer: int) -> np.ndarray:
        """Each pair's accuracy on its test folds."""
        return self._fit(layer)[1]

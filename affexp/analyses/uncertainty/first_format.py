"""The predictor of format 1: linear discriminants and margins to the pair probes, without words."""

from dataclasses import dataclass

import numpy as np

from affexp.analyses.uncertainty.cross_fitting import Readout
from affexp.analyses.uncertainty.views import Observed
from affexp.numerics.calibration.blend import Blend
from affexp.numerics.calibration.confidence import answer_odds, summarise_scores, two_slopes
from affexp.numerics.calibration.fits import Logistic
from affexp.numerics.logistic.margins import Hyperplanes

_KNEE = 2.0


@dataclass(frozen=True, eq=False)
class Calibrator:
    sharpness: np.ndarray
    log_prior: np.ndarray
    logistic: Logistic
    link: Logistic


@dataclass(frozen=True, eq=False)
class FirstPredictor:
    """The fields are named as in the file. `planes` has an entry for each of the `layers`."""

    layers: np.ndarray
    planes: dict[str, Hyperplanes]
    blend: Blend
    readout: Readout
    calibrator: Calibrator
    ratings: np.ndarray
    bias: np.ndarray

    def score(self, items: Observed) -> tuple[np.ndarray, np.ndarray]:
        """These items' confidence, and their logits of the gold label."""
        vectors, answers, fit = list(map(items.layer, self.layers)), items.answers, self.calibrator
        logs, summaries = summarise_scores(items.scores, answers)
        margins = [
            self.planes[str(place)].summarise(x, answers, np.arange(len(answers)))
            for place, x in enumerate(vectors)
        ]
        ratios = self.blend.apply(vectors, logs) @ self.readout.weights + self.readout.offsets
        logits = fit.sharpness * _KNEE * np.arcsinh(ratios / _KNEE) + fit.log_prior
        own = np.eye(len(fit.log_prior), dtype=bool)[answers]
        design = np.column_stack([answer_odds(logits, own), *margins, summaries, own])
        return fit.link.probability(two_slopes(fit.logistic.log_odds(design))), logits

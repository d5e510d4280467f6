"""The ratings' fits as a value that scores new texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affexp.analyses.cards import to_bytes, with_card
from affexp.analyses.ratings.fits import Blended, Targets
from affexp.analyses.uncertainty.own_texts import OwnTexts
from affexp.numerics.ridge.fits import NestedFit
from affexp.study.stages import Study

FORMAT = 1
STEM = "ratings"


@dataclass(frozen=True, eq=False)
class RatingPredictor:
    """The mean of the folds' blends, and the held-out ratings of the run's `own` texts.

    `weights` is ratings x `layers` x width, for raw activations. `directions` is alike, and holds
    each layer's own ridge weights. `limits` is 2 x ratings: the range that the corpus has.
    """

    layers: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    limits: np.ndarray
    directions: np.ndarray
    own: OwnTexts

    def score(self, features: np.ndarray) -> np.ndarray:
        """Items x ratings, for `features[all layers, items, width]`."""
        found = np.einsum("liw,rlw->ir", features[self.layers], self.weights, dtype=float)
        return (found + self.intercepts).clip(*self.limits)


FORMATS = {FORMAT: RatingPredictor}


def predictor_files(
    study: Study,
    targets: Targets,
    fits: Sequence[NestedFit],
    models: Sequence[Blended],
    held_out: np.ndarray,
) -> dict[str, bytes]:
    """The predictor and its card, or nothing where no model has read the texts."""
    readings, count = study.readings, len(targets.names)
    if readings.texts is None:
        return {}
    shares = np.array([model.weights for model in models[:count]]) / fits[0].means.shape[1]
    weights = np.array([fit.weights[:count] for fit in fits])
    offsets = np.array([fit.offsets[:count] for fit in fits])
    values = targets.values[:, :count]
    predictor = RatingPredictor(
        np.array(study.layers),
        np.einsum("rfl,lrfw->rlw", shares, weights).astype(np.float32),
        np.einsum("rfl,lrf->r", shares, offsets) + fits[0].means[:count].mean(axis=1),
        np.array([np.nanmin(values, axis=0), np.nanmax(values, axis=0)]),
        weights.mean(axis=2).swapaxes(0, 1),
        OwnTexts.of(readings.texts, readings.gold, held_out),
    )
    return with_card(STEM, to_bytes(predictor), study, format=FORMAT, ratings=targets.names)

"""The confidence model as a value that scores new texts."""

from dataclasses import dataclass

import numpy as np

from affexp.analyses.uncertainty.cross_fitting import Scorer
from affexp.analyses.uncertainty.first_format import FirstPredictor
from affexp.analyses.uncertainty.own_texts import OwnTexts
from affexp.analyses.uncertainty.views import Observed, Viewer

FORMAT = 2
STEM = "predictor"


@dataclass(frozen=True, eq=False)
class Predictor:
    """The confidence model that scored one fold, and the results of the run's `own` texts.

    `ratings` holds each label's valence and arousal, or NaN. `bias` is what debiasing takes from
    the label scores.
    """

    viewer: Viewer
    scorer: Scorer
    own: OwnTexts
    ratings: np.ndarray
    bias: np.ndarray

    def score(self, items: Observed) -> tuple[np.ndarray, np.ndarray]:
        """These items' confidence, and their logits of the gold label."""
        return self.scorer.score(self.viewer.views(items), np.arange(len(items.answers)))


FORMATS = {1: FirstPredictor, FORMAT: Predictor}

"""Do the intervals on accuracy and alignment hold the value of the population?"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.distance import pdist

from affexp.analyses.geometry.distances import DISTANCES, ProbeDistance, accuracies
from affexp.analyses.verdicts import baselines, controls, intervals
from affexp.numerics.geometry.mds import classical_mds, square_form
from affexp.numerics.geometry.procrustes import procrustes_r2
from affexp.study.stages import Study
from benchmarks.battery.case import Case
from benchmarks.battery.worlds import (
    AROUSAL,
    GAINS,
    LABELS,
    RATED,
    VALENCE,
    class_sizes,
    layers,
    study_of,
)

SOME, CLASSES, WIDTH, RIGHT = np.s_[::4], 7, 8, 0.3
RATINGS = np.column_stack([VALENCE, AROUSAL])[SOME]
# Probes have no noise-free value, so theirs is their mean over this many other samples.
PILOTS = 60
_SCIPY_NAMES = {"cosine": "cosine", "crossnobis": "euclidean"}
ACCURACY, R2 = "probe/peak_accuracy", "alignment/glasgow/best_r2"


@dataclass(frozen=True)
class Population:
    """Classes with offsets and a plane of this `signal`. `writers` have a style and a skill."""

    signal: float
    writers: int = 0

    @property
    def means(self) -> np.ndarray:
        offsets = 0.3 * np.random.default_rng(7).normal(size=(CLASSES, WIDTH))
        return offsets + np.pad(self.signal * RATINGS, ((0, 0), (0, WIDTH - 2)))

    def study(self, index: int, stream: int = 8) -> Study:
        draw = np.random.default_rng([stream, index])
        gold = np.repeat(np.arange(CLASSES), class_sizes(500, VALENCE[SOME]))
        signal, groups, skill = self.means[gold], np.arange(len(gold)), RIGHT
        if self.writers:
            groups = draw.permutation(len(gold)) % self.writers
            signal = signal + draw.normal(size=(self.writers, WIDTH))[groups] / 2
            skill = draw.uniform(0, 2 * RIGHT, self.writers)[groups]
        answers = np.where(draw.random(len(gold)) < skill, gold, (gold + 1) % CLASSES)
        cues = np.where(draw.random(len(gold)) < 0.4, gold, draw.integers(CLASSES, size=len(gold)))
        texts = tuple(f"w{cue} x{draw.integers(5)}" for cue in cues)
        known = {"answers": answers, "groups": groups, "texts": texts}
        return study_of(layers(signal, draw, GAINS[:2]), gold, index, LABELS[SOME], **known)

    def world(self, index: int) -> dict[str, bool]:
        study, truths = self.study(index), _truths(self)
        metrics = intervals.analyse(study).metrics | controls.leads(study).metrics
        found = {name: (metrics, name) for name in truths if name not in DISTANCES}
        for distance in DISTANCES:
            one = intervals.geometry_intervals(study.with_analysis(distance=distance))[R2]
            found[distance] = intervals.interval_findings(R2, one).metrics, R2
        return {
            check: ends[f"{name}_low"] <= truths[check] <= ends[f"{name}_high"]
            for check, (ends, name) in found.items()
            if f"{name}_low" in ends
        }


def _best_r2(pairs: np.ndarray) -> float:
    ratings = RATED[SOME, :2]
    return procrustes_r2(classical_mds(square_form(pairs)).coordinates[..., :2], ratings).max()


@cache
def _truths(population: Population) -> dict[str, float]:
    """By the name of the metric; for the best R², by that of the distance."""
    pilots = (population.study(index, stream=9) for index in range(PILOTS))
    both = [(accuracies(study), accuracies(baselines.tfidf(study))) for study in pilots]
    model, lexical = (np.mean(side, axis=0) for side in zip(*both, strict=True))
    peak = model.mean(axis=1).max()
    truths = {
        "zero_shot/accuracy": RIGHT,
        ACCURACY: peak,
        f"control/tfidf/{ACCURACY}_lead": peak - lexical.mean(),
        f"control/tfidf/{R2}_lead": _best_r2(model) - _best_r2(lexical),
    }
    for name, distance in DISTANCES.items():
        if isinstance(distance, ProbeDistance):
            truths[name] = _best_r2(distance.of_accuracy(model))
        else:
            truths[name] = _best_r2(pdist(population.means, _SCIPY_NAMES[name]))
    return truths


_SHARED = ("zero_shot/accuracy", ACCURACY, f"control/tfidf/{ACCURACY}_lead")
_SHARED += (f"control/tfidf/{R2}_lead", "probe", "probe_rescaled", "d_prime")
CASES = (
    Case("intervals, offsets", Population(0).world, covered=(*_SHARED, *_SCIPY_NAMES)),
    Case("intervals, plane", Population(0.7).world, covered=(*_SHARED, *_SCIPY_NAMES)),
    Case("intervals, 40 writers", Population(0.7, writers=40).world, covered=_SHARED),
)

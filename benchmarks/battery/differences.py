"""Do the paired differences between two runs hold the truth, and stay silent where it is 0?"""

from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

import numpy as np

from affexp.analyses.answers import zero_shot
from affexp.analyses.geometry import alignment, separability
from affexp.analyses.paired.metrics import Resampled
from affexp.analyses.ratings import scores
from affexp.analyses.uncertainty import confidence
from affexp.analyses.verdicts import intervals
from affexp.numerics.inference.differences import Difference
from affexp.results import Findings, Outcome
from affexp.study.stages import Study
from benchmarks.battery.case import ALPHA, Case
from benchmarks.battery.intervals import ACCURACY, CLASSES, R2, RATINGS, SOME, WIDTH, Population
from benchmarks.battery.worlds import GAINS, LABELS, layers, study_of

ITEMS, PILOTS = 490, 30
ZERO_SHOT, AUC, RATING = "zero_shot/accuracy", "confidence/auc", "ratings/valence/r"
METRICS = (ZERO_SHOT, ACCURACY, R2, AUC, RATING)
_ANALYSES = (zero_shot, separability, alignment, intervals, confidence, scores)
_QUICK = {"permutations": 19, "bootstrap": 300}


@dataclass(frozen=True)
class Models:
    """Two models that read the same items, and share this much of their noise (`alike`).

    The first has a plane, and its vectors hint at whether it is right. The second is `weaker` in
    everything by this share, so at 0 the true differences are 0. Each of the `writers` has a style
    and a skill of their own in each model.
    """

    weaker: float = 0
    alike: float = 0.5
    writers: int = 0
    distance: str = "probe"

    def studies(self, index: int, stream: int = 20) -> list[Study]:
        shared = np.random.default_rng([stream, index])
        gold = np.arange(ITEMS) % CLASSES
        groups = shared.permutation(ITEMS) % (self.writers or ITEMS)
        rating = RATINGS[gold, 0] + shared.normal(size=ITEMS)
        texts = tuple(f"w{word}" for word in shared.integers(5, size=ITEMS))
        given = {"groups": groups, "texts": texts, "ratings": {"valence": rating}}
        common = np.array(layers(np.zeros((ITEMS, WIDTH)), shared, GAINS[:2]))
        ease, studies = shared.normal(size=ITEMS), []
        mix = np.sqrt([self.alike, 1 - self.alike])
        for model, strength in enumerate((1, 1 - self.weaker)):
            own = np.random.default_rng([stream, index, model + 1])
            means = Population(0).means + 0.7 * (strength > 0.5) * np.pad(RATINGS, ((0, 0), (0, 6)))
            signal, luck = strength * means[gold], mix @ [ease, own.normal(size=ITEMS)]
            if self.writers:
                signal += own.normal(size=(self.writers, WIDTH))[groups] / 2
                luck += own.normal(size=self.writers)[groups] / 2
            right = luck + strength > 1
            signal[:, -1] += 2 * strength * right
            signal[:, -2] += strength * rating
            vectors = mix[0] * common + layers(signal, own, GAINS[:2], mix[1])
            answers = np.where(right, gold, (gold + own.integers(1, CLASSES, ITEMS)) % CLASSES)
            known = given | {"answers": answers}
            study = study_of(list(vectors.astype("f4")), gold, index, LABELS[SOME], **known)
            studies.append(study.with_analysis(distance=self.distance, **_QUICK))
        return studies

    def differences(self, index: int) -> dict[str, Difference]:
        first, second = (Resampled.of(run_of(study)) for study in self.studies(index))
        return {name: second.since(first, name) for name in METRICS}

    def world(self, index: int) -> dict[str, bool]:
        checks, truths = {}, _truths(self) if self.weaker else dict.fromkeys(METRICS, 0.0)
        for name, found in self.differences(index).items():
            low, high = found.interval(ALPHA)
            checks |= {name: low <= truths[name] <= high, f"{name} differs": found.p < ALPHA}
        return checks


def run_of(study: Study) -> Outcome:
    """The analyses whose metrics can be paired, as a run."""
    findings = Findings()
    for analysis in _ANALYSES:
        findings |= analysis.analyse(study)
    return Outcome(findings, study.settings.model_dump(mode="json"), {})


@cache
def _truths(models: Models) -> dict[str, float]:
    """The mean differences in other samples of this size, where noise lowers R² as it does here."""
    pilots = [
        [run_of(study).findings.metrics for study in models.studies(index, 21)]
        for index in range(PILOTS)
    ]
    return {name: fmean(second[name] - first[name] for first, second in pilots) for name in METRICS}


_DIFFER = tuple(f"{name} differs" for name in METRICS)
# R² has too wide an interval for any power to be claimed.
_CLEAR = tuple(check for check in _DIFFER if R2 not in check)
_case = partial(Case, worlds=100)
CASES = (
    _case("differences, equal models", Models().world, _DIFFER),
    _case("differences, equal and nearly the same", Models(alike=0.99).world, _DIFFER),
    _case("differences, equal, 30 writers", Models(writers=30).world, _DIFFER),
    _case("differences, equal, crossnobis", Models(distance="crossnobis").world, _DIFFER),
    _case("differences, a weaker model", Models(0.6).world, present=_CLEAR, covered=METRICS),
    _case("differences, weaker, 30 writers", Models(0.3, writers=30).world, covered=METRICS),
)

"""What the battery's worlds share: the shipped ratings, correlated layers and default settings."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.stats import zscore

from affexp.analyses.registry import ANALYSES, run_analyses
from affexp.cache import Cache, content_key
from affexp.data.goemotions import SENTIMENT
from affexp.data.norms import MatchedNorms, load_norms
from affexp.results import Findings
from affexp.settings import make_settings
from affexp.study.activations import Activations
from affexp.study.stages import Study

DEFAULTS = make_settings()
_NORMS = DEFAULTS.norms.model_copy(update={"primary": "glasgow"})
_GLASGOW = load_norms(_NORMS, sorted([*SENTIMENT, "neutral"]))[0]
# The 27 GoEmotions labels that the Glasgow Norms rate, and their ratings as z-scores.
LABELS = tuple(_GLASGOW.ratings)
RATED = np.array([one.values for one in _GLASGOW.ratings.values()])
VALENCE, AROUSAL, DOMINANCE = zscore(RATED).T
# The share of a world's signal in each layer, and the correlation of the layers' noise.
GAINS, CORRELATION = (0.5, 1, 0.75, 0.5), 0.7


def layers(
    signal: np.ndarray, draw: np.random.Generator, gains: Sequence[float] = GAINS, noise: float = 1
) -> list[np.ndarray]:
    """Layers of items x width, on scales from 1 to 100."""
    shared, *own = draw.standard_normal((len(gains) + 1, *signal.shape), np.float32) * noise
    shared *= CORRELATION**0.5
    scales = np.geomspace(1, 100, len(gains))
    return [
        (scale * (gain * signal + shared + (1 - CORRELATION) ** 0.5 * rest)).astype(np.float32)
        for gain, scale, rest in zip(gains, scales, own, strict=True)
    ]


def class_sizes(items: int, rarity: np.ndarray) -> np.ndarray:
    """About this many items in all. The rarest class is 3 times smaller, or among many 12."""
    shares = np.geomspace(3 if items < 5000 else 12, 1, len(rarity))[rarity.argsort().argsort()]
    return (items * shares / shares.sum()).round().astype(int)


def writers(
    count: int, items: int, draw: np.random.Generator, output: tuple[float, float] = (10, 1)
) -> np.ndarray:
    """Each item's writer. `output` is how much the first writer writes, and how much the last."""
    shares = np.geomspace(*output, count)
    return draw.choice(count, items, p=shares / shares.sum())


def study_of(
    vectors: list[np.ndarray],
    gold: np.ndarray,
    seed: int,
    labels: tuple[str, ...] = LABELS,
    cache: Cache | None = None,
    **known: object,
) -> Study:
    """A study under the default settings. `known` holds further fields of `Activations`."""
    fields = {"groups": np.arange(len(gold)), "answers": None} | known
    source = Activations(
        content_key(vectors), len(vectors), vectors.__getitem__, labels, gold, **fields
    )
    settings = DEFAULTS.model_copy(update={"seed": seed})
    return Study(settings, source, _norms(labels), cache or Cache.temporary())


def judge(study: Study, *analyses: str) -> tuple[dict[str, bool], Findings]:
    """Whether each claim of these analyses is supported, and all that they find."""
    findings = run_analyses(study, [one for one in ANALYSES if one.name in analyses])
    return supported(findings), findings


def supported(findings: Findings) -> dict[str, bool]:
    """Whether each claim is supported. One that was not tested is not."""
    return {one.claim: bool(one.supported) for one in findings.verdicts}


@cache
def _norms(labels: tuple[str, ...]) -> tuple[MatchedNorms, ...]:
    return load_norms(_NORMS, labels)[:1]

"""Synthetic feature sets with a known geometry."""

import numpy as np

from affexp.cache import content_key
from affexp.data.corpus import FeatureSet
from affexp.data.norms import MatchedNorms, Rating
from affexp.settings import make_settings
from affexp.study.stages import Study


def feature_set(features, labels, gold, answers=None, groups=None):
    groups = np.arange(len(gold)) if groups is None else groups
    return FeatureSet(features, tuple(labels), gold, answers, groups, content_key(features))


def plane_study(
    classes=8, items=40, width=12, layers=3, signal=1.0, errors=0.0, seed=0, **sections
):
    """Classes on a valence-arousal plane, with made-up norms named "custom".

    A share `errors` of the items is answered wrongly, at random. `signal=0` gives pure noise.
    """
    draw = np.random.default_rng(seed)
    labels = [f"class{index:02d}" for index in range(classes)]
    ratings = draw.normal(size=(classes, 2))
    gold = np.repeat(np.arange(classes), items)
    axes = np.linalg.qr(draw.normal(size=(width, 2)))[0].T
    features = signal * ratings[gold] @ axes + draw.normal(size=(layers, len(gold), width))
    wrong = (gold + draw.integers(1, classes, len(gold))) % classes
    answers = np.where(draw.random(len(gold)) < errors, wrong, gold) if errors else None
    norms = MatchedNorms(
        "custom",
        {name: Rating(name, tuple(row)) for name, row in zip(labels, ratings, strict=True)},
    )
    quick = {"min_class_count": 10, "min_pair_count": 5, "permutations": 199, "bootstrap": 99}
    settings = make_settings(**sections | {"analysis": quick | sections.get("analysis", {})})
    return Study(settings, feature_set(features.astype("f4"), labels, gold, answers), (norms,))

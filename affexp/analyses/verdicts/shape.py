"""Do the class means carry valence, curvature, arousal and further ratings?"""

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.geometry.class_means import layer_means
from affexp.analyses.geometry.rated import RatedClasses, rated_classes
from affexp.analyses.verdicts.effects import TEST_KEYS, Tests, effect_findings, effect_tests
from affexp.numerics.geometry.outliers import RATIO
from affexp.numerics.inference.shape import Grams
from affexp.results import Findings, attempt, by_layer
from affexp.study.stages import Study


def layer_grams(study: Study) -> Grams:
    return Grams.of(layer_means(study))


@cached(*TEST_KEYS)
def shape_tests(study: Study) -> Tests:
    return effect_tests(study, layer_grams(study))


def analyse(study: Study) -> Findings:
    classes: dict[str, float] = {
        f"shape/{norms.name}/classes": len(rated.classes)
        for norms in study.norms
        if isinstance(rated := attempt(rated_classes, study, norms), RatedClasses)
    }
    tests = effect_findings(study, shape_tests(study), "shape", "{}")
    return Findings(classes) | tests | _outliers(study)


def _outliers(study: Study) -> Findings:
    counts = [means.outliers for means in layer_means(study)]
    statement = (
        f"In layer {study.layers[np.argmax(counts)]}, {max(counts)} items lie over {RATIO} times "
        "as far out as is usual in their class. They were pulled in before class means were taken."
    )
    return Findings(
        {"shape/outliers": max(counts)},
        {"outliers": by_layer(study.layers, counts)},
        statements=(statement,) if max(counts) else (),
    )

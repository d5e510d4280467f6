"""The claims about ratings, their tests on class means, and the verdicts that follow."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.geometry.layerwise import more_classes
from affexp.analyses.geometry.rated import RatedClasses, rated_classes
from affexp.data.lexicon import PLANE
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.inference.shape import Covariates, Grams, LayerTest, adds_to, carried_test
from affexp.results import Findings, Omitted, Verdict, attempt, by_layer
from affexp.study.stages import Study

# Each is tested beyond those before it, and any further axis beyond all three.
IN_THE_PLANE = ("valence", "curvature", "arousal")

# The config keys that decide `effect_tests`, for `cached`.
TEST_KEYS = ("analysis.permutations", "analysis.alpha", "norms")

# By the name of the set of norms, and then of the effect.
Tests = dict[str, dict[str, LayerTest | Omitted]]


@dataclass(frozen=True, eq=False)
class Effect:
    """What one effect's test predicts for the rated classes, and what it goes beyond."""

    rated: RatedClasses
    covariates: Covariates
    target: np.ndarray


def effect_names(norms: MatchedNorms) -> tuple[str, ...]:
    return (*IN_THE_PLANE, *norms.axes[len(PLANE) :])


def effect(study: Study, norms: MatchedNorms, name: str) -> Effect:
    """Raises Undefined where the ratings cannot tell the effect from those before it."""
    further = name not in IN_THE_PLANE
    rated = rated_classes(study, norms, (*PLANE, name) if further else PLANE)
    scores = (rated.ratings - rated.ratings.mean(axis=0)) / rated.ratings.std(axis=0)
    valence = scores[:, :1]
    if name == "curvature":
        covariates, target = Covariates(valence, valence[:, :0]), valence[:, 0] ** 2
    else:
        place = len(PLANE) if further else PLANE.index(name)
        # Arousal rises at both ends of valence, so neither a U nor a V may pass for it.
        curves = np.hstack([valence**2, np.abs(valence)]) if place else valence[:, :0]
        covariates, target = Covariates(scores[:, :place], curves), scores[:, place]
    # With fewer classes, the test has too few distinct draws or no residual.
    if len(target) < (needed := max(6, covariates.columns.shape[1] + 5)):
        raise Undefined(
            f"the test needs {needed} rated classes, and there are {len(target)}. "
            f"{more_classes(study)} norms.words can give an unrated label a word."
        )
    if not adds_to(covariates.columns, target):
        raise Undefined(
            f"in these ratings, {name} follows from the ratings before it. "
            "Use finer ratings, for example with norms.custom."
        )
    return Effect(rated, covariates, target)


def effect_tests(study: Study, grams: Grams) -> Tests:
    """Every effect of every set of norms, in each layer of these Gram matrices."""

    def run(one: Effect) -> LayerTest:
        own, draws = grams.within(one.rated.classes), study.settings.analysis.permutations
        return carried_test(own, one.covariates, one.target, draws, study.settings.seed)

    def test(norms: MatchedNorms, name: str) -> LayerTest:
        plain = effect(study, norms, name)
        found, alpha = run(plain), study.settings.analysis.alpha
        if (found.p >= alpha).all():
            return found
        for rival, stricter in _rivals(study, norms, name, plain):
            if run(rival).p_corrected.min() < alpha:
                found &= run(stricter)
        return found

    return {
        norms.name: {name: attempt(test, norms, name) for name in effect_names(norms)}
        for norms in study.norms
    }


def _rivals(
    study: Study, norms: MatchedNorms, name: str, plain: Effect
) -> Iterator[tuple[Effect, Effect]]:
    """What could pass for this effect, each with the stricter test to pass where it shows.

    The stricter tests alone would miss the effect in a model that has nothing else.
    """
    if name == "valence":
        # Ratings correlate, so a line along any of them follows valence.
        for axis in norms.axes[1:]:
            rated = attempt(rated_classes, study, norms, ("valence", axis))
            if isinstance(rated, RatedClasses):
                valence, other = np.hsplit(rated.ratings, 2)
                if adds_to(valence, other[:, 0]):
                    yield (
                        Effect(rated, Covariates(valence[:, :0], valence), other[:, 0]),
                        Effect(rated, Covariates(other[:, :0], other), valence[:, 0]),
                    )
    elif name != "curvature":
        # Valence is rated with error, so arousal can make up for what its curves miss of a V.
        axes, (square, absolute) = plain.covariates.axes, np.hsplit(plain.covariates.curves, 2)
        yield (
            Effect(plain.rated, Covariates(axes, plain.target[:, None]), absolute[:, 0]),
            Effect(plain.rated, Covariates(np.hstack([axes, absolute]), square), plain.target),
        )


def effect_findings(study: Study, tests: Tests, family: str, claim: str) -> Findings:
    """The tests' metrics, series, table and verdicts. `claim` has a {} for the effect's name."""
    findings, rows, alpha = Findings(), [], study.settings.analysis.alpha
    for norms, name, test in ((n, *item) for n, each in tests.items() for item in each.items()):
        metric, series = f"{family}/{norms}/{name}", f"{norms}_{family}_{name}_p"
        if isinstance(test, Omitted):
            verdict = Verdict(claim.format(name), None, test.reason, norms)
            findings |= Findings(omitted={f"{metric}_p": test.reason}, verdicts=(verdict,))
            continue
        p, passed = float(test.p_corrected.min()), int((test.p_corrected < alpha).sum())
        evidence = f"p = {p:.2g}, {passed} of {len(study.layers)} layers{selection_note(study)}"
        findings |= Findings(
            {f"{metric}_p": p, f"{metric}_layers": passed},
            {
                series: by_layer(study.layers, test.p),
                f"{series}_corrected": by_layer(study.layers, test.p_corrected),
            },
            verdicts=(Verdict(claim.format(name), p < alpha, evidence, norms, p),),
        )
        columns = {"z": test.observed, "p": test.p, "p_corrected": test.p_corrected}
        place = {"norms": norms, "effect": name, "layer": study.layers}
        rows.append(pd.DataFrame(place | columns | {"alpha": alpha}))
    tables = {f"{family}_tests": pd.concat(rows, ignore_index=True)} if rows else {}
    return findings | Findings(tables=tables)


def selection_note(study: Study) -> str:
    """The end of a verdict's evidence, where the model's own answers have picked the items."""
    items = study.settings.analysis.items
    return "" if items == "all" or study.readings.answers is None else f"; {items} items only"

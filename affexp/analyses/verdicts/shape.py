"""Tests of valence, curvature and further ratings on the class means, which do not saturate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.geometry.class_means import class_means
from affexp.analyses.geometry.rated import rated_classes
from affexp.data.lexicon import PLANE
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.inference.ridge import held_out_predictions
from affexp.numerics.inference.shape import LayerTest, adds_to, carried_test, held_out_test
from affexp.results import Findings, Omitted, attempt, by_layer
from affexp.study.stages import Study


@dataclass(frozen=True)
class Effect:
    """The last of `terms` beyond the others, among classes that are rated on `axes`."""

    terms: tuple[str, ...]
    axes: tuple[str, ...]
    claim: str

    @property
    def name(self) -> str:
        return self.terms[-1]

    @property
    def needed(self) -> int:
        """With fewer classes, the test has too few distinct draws or no residual."""
        return max(6, len(self.terms) + 4)


def effects(norms: MatchedNorms) -> list[Effect]:
    plane = ("valence", "curvature", "arousal")
    return [
        Effect(plane[:1], PLANE, "valence"),
        Effect(plane[:2], PLANE, "squared valence beyond valence"),
        Effect(plane, PLANE, "arousal beyond valence and curvature"),
        *(
            Effect((*plane, axis), (*PLANE, axis), f"{axis} beyond valence, curvature and arousal")
            for axis in norms.axes[len(PLANE) :]
        ),
    ]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each layer's held-out r of one rating, and the predictions of the best layer."""

    test: LayerTest
    labels: tuple[str, ...]
    ratings: np.ndarray
    predicted: np.ndarray

    @property
    def best(self) -> int:
        return int(np.nanargmax(self.test.observed))


@dataclass(frozen=True, eq=False)
class Shape:
    """What the class means carry of one set of norms, by the name of each effect or axis."""

    classes: int
    tests: dict[str, LayerTest | Omitted]
    held_out: dict[str, HeldOut | Omitted]


@cached("analysis.permutations", "norms")
def shapes(study: Study) -> dict[str, Shape | Omitted]:
    """By the name of each set of norms."""
    grams = np.array([class_means(study, layer).gram() for layer in study.layers])
    return {norms.name: attempt(_shape, study, norms, grams) for norms in study.norms}


def analyse(study: Study) -> Findings:
    findings, tests, held_out = Findings(), [], []
    for norms, shape in zip(study.norms, shapes(study).values(), strict=True):
        if isinstance(shape, Omitted):
            findings |= Findings(omitted={f"shape/{norms.name}": shape.reason})
            continue
        findings |= Findings({f"shape/{norms.name}/classes": shape.classes})
        for effect in effects(norms):
            test = shape.tests[effect.name]
            findings |= _effect_findings(study, norms.name, shape.classes, effect, test)
            if not isinstance(test, Omitted):
                columns = {"z": test.observed, "p": test.p, "p_corrected": test.p_corrected}
                place = {"norms": norms.name, "effect": effect.name, "layer": study.layers}
                tests.append(place | columns | {"alpha": study.settings.analysis.alpha})
        for axis, found in shape.held_out.items():
            findings |= _held_out_findings(study, norms.name, axis, found)
            if not isinstance(found, Omitted):
                place = {"norms": norms.name, "axis": axis, "layer": study.layers[found.best]}
                rows = {
                    "label": found.labels,
                    "rating": found.ratings,
                    "predicted": found.predicted,
                }
                held_out.append(place | {"r": found.test.observed[found.best]} | rows)
    tables = {
        name: pd.concat(map(pd.DataFrame, parts), ignore_index=True)
        for name, parts in (("shape_tests", tests), ("shape_held_out", held_out))
        if parts
    }
    return findings | Findings(tables=tables)


def _shape(study: Study, norms: MatchedNorms, grams: np.ndarray) -> Shape:
    return Shape(
        len(rated_classes(study, norms).classes),
        {effect.name: attempt(_test, study, norms, grams, effect) for effect in effects(norms)},
        {axis: attempt(_held_out, study, norms, grams, axis) for axis in PLANE},
    )


def _test(study: Study, norms: MatchedNorms, grams: np.ndarray, effect: Effect) -> LayerTest:
    rated, settings = rated_classes(study, norms, effect.axes), study.settings
    scores = (rated.ratings - rated.ratings.mean(axis=0)) / rated.ratings.std(axis=0)
    terms = np.insert(scores, 1, scores[:, 0] ** 2, axis=1)[:, : len(effect.terms)]
    if len(terms) < effect.needed:
        raise Undefined(
            f"the test needs {effect.needed} rated classes, and there are {len(terms)}. "
            "Lower analysis.min_class_count, or give more labels a word with norms.words."
        )
    covariates, target = terms[:, :-1], terms[:, -1]
    if not adds_to(covariates, target):
        raise Undefined(
            f"in these ratings there is no {effect.claim}. "
            "Use finer ratings, for example with norms.custom."
        )
    draws = settings.analysis.permutations
    return carried_test(rated.within(grams), covariates, target, draws, settings.seed)


def _held_out(study: Study, norms: MatchedNorms, grams: np.ndarray, axis: str) -> HeldOut:
    rated, settings = rated_classes(study, norms), study.settings
    grams, target = rated.within(grams), rated.ratings[:, PLANE.index(axis)]
    test = held_out_test(grams, target, settings.analysis.permutations, settings.seed)
    if np.isnan(test.observed).all():
        raise Undefined(
            "the class means share nothing that could predict a rating. Try other layers."
        )
    departures = held_out_predictions(grams[np.nanargmax(test.observed)], target[:, None])[:, 0]
    labels = tuple(study.selection.classes[index] for index in rated.classes)
    return HeldOut(test, labels, target, target.mean() + departures)


def _effect_findings(
    study: Study, norms: str, classes: int, effect: Effect, test: LayerTest | Omitted
) -> Findings:
    name, subject = f"shape/{norms}/{effect.name}", effect.name.capitalize()
    if isinstance(test, Omitted):
        statement = f"{subject} was not tested ({norms} norms): {test.reason}"
        return Findings(omitted={f"{name}_p": test.reason}, statements=(statement,))
    p = test.p_corrected.min()
    passed = np.count_nonzero(test.p_corrected < study.settings.analysis.alpha)
    evidence = f"({norms} norms, {classes} classes, corrected p = {p:.2g})"
    statement = (
        f"{subject} is supported: the class means carry {effect.claim} "
        f"in {passed} of {len(study.layers)} layers {evidence}."
        if passed
        else f"{subject} is not shown: the test of {effect.claim} is not significant "
        f"{evidence}. That does not show that there is none."
    )
    series = f"{norms}_shape_{effect.name}_p"
    return Findings(
        {f"{name}_p": p, f"{name}_layers": passed},
        {
            series: by_layer(study.layers, test.p),
            f"{series}_corrected": by_layer(study.layers, test.p_corrected),
        },
        statements=(statement,),
    )


def _held_out_findings(study: Study, norms: str, axis: str, found: HeldOut | Omitted) -> Findings:
    name = f"shape/{norms}/{axis}_r"
    if isinstance(found, Omitted):
        return Findings(omitted={name: found.reason})
    test = found.test
    return Findings(
        {
            name: test.observed[found.best],
            f"{name}_p": test.p_corrected[found.best],
            f"{name}_layer": study.layers[found.best],
            f"{name}_median": np.nanmedian(test.observed),
        },
        {f"{norms}_held_out_{axis}_r": by_layer(study.layers, test.observed)},
    )

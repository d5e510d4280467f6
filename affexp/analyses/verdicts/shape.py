"""Is the V real? Tests of valence, a bend and arousal on the class means, which do not saturate."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from affexp.analyses.geometry.class_means import class_means
from affexp.analyses.geometry.rated import AXES, rated_classes
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.inference.ridge import held_out_predictions
from affexp.numerics.inference.shape import adds_to, carried_test, held_out_test
from affexp.results import Findings, by_layer, remembered
from affexp.study.stages import Study


@dataclass(frozen=True)
class Effect:
    """With fewer than `needed` classes, the test has too few distinct draws or no residual."""

    name: str
    subject: str
    claim: str
    needed: int


# Each is tested beyond those before it.
EFFECTS = (
    Effect("valence", "Valence", "valence", 6),
    Effect("curvature", "A bend", "squared valence beyond valence", 6),
    Effect("arousal", "Arousal", "arousal beyond valence and the bend", 7),
)


def analyse(study: Study) -> Findings:
    if not study.norms:
        raise Undefined("no set of norms is loaded. Give one with norms.custom.")
    settings = study.settings
    inputs = (
        study.key,
        settings.seed,
        settings.analysis.permutations,
        settings.analysis.alpha,
        settings.norms.min_classes,
        [asdict(norms) for norms in study.norms],
    )
    return remembered(study.cache, "shape-1", inputs, lambda: _analyse(study))


def layer_grams(study: Study) -> np.ndarray:
    """The cross-validated Gram matrices of the class means, layers x classes x classes."""
    return np.array([class_means(study, layer).gram() for layer in study.layers])


def _analyse(study: Study) -> Findings:
    findings, rated = Findings(), {}
    for norms in study.norms:
        try:
            rated[norms.name] = norms, *rated_classes(study, norms)
        except Undefined as reason:
            findings |= Findings(omitted={f"shape/{norms.name}": str(reason)})
    grams = layer_grams(study) if rated else np.empty(0)
    parts = []
    for norms, classes, ratings in rated.values():
        own = grams[:, classes[:, None], classes]
        parts += [Findings({f"shape/{norms.name}/classes": len(classes)})]
        parts += [_effect(study, norms, own, ratings, index) for index in range(len(EFFECTS))]
        parts += [
            _held_out(study, norms, own, classes, axis, target)
            for axis, target in zip(AXES, ratings.T, strict=True)
        ]
    tables: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        findings |= part
        for name, table in part.tables.items():
            tables.setdefault(name, []).append(table)
    return findings | Findings(
        tables={name: pd.concat(frames, ignore_index=True) for name, frames in tables.items()}
    )


def _effect(
    study: Study, norms: MatchedNorms, grams: np.ndarray, ratings: np.ndarray, index: int
) -> Findings:
    effect, settings = EFFECTS[index], study.settings.analysis
    name = f"shape/{norms.name}/{effect.name}"
    valence, arousal = ((ratings - ratings.mean(axis=0)) / ratings.std(axis=0)).T
    terms = np.column_stack([valence, valence**2, arousal])
    covariates, target = terms[:, :index], terms[:, index]
    if reason := _obstacle(effect, covariates, target):
        return Findings(
            omitted={f"{name}_p": reason},
            statements=(f"{effect.subject} was not tested ({norms.name} norms): {reason}",),
        )
    test = carried_test(grams, covariates, target, settings.permutations, study.settings.seed)
    p, passed = test.p_corrected.min(), int((test.p_corrected < settings.alpha).sum())
    evidence = f"({norms.name} norms, {len(ratings)} classes, corrected p = {p:.2g})"
    statement = (
        f"{effect.subject} is supported: the class means carry {effect.claim} "
        f"in {passed} of {len(grams)} layers {evidence}."
        if passed
        else f"{effect.subject} is not shown: the test of {effect.claim} is not significant "
        f"{evidence}. That does not show that there is none."
    )
    series = f"{norms.name}_shape_{effect.name}_p"
    table = {
        "norms": norms.name,
        "effect": effect.name,
        "layer": study.layers,
        "z": test.observed,
        "p": test.p,
        "p_corrected": test.p_corrected,
        "alpha": settings.alpha,
    }
    return Findings(
        {f"{name}_p": p, f"{name}_layers": passed},
        {
            series: by_layer(study.layers, test.p),
            f"{series}_corrected": by_layer(study.layers, test.p_corrected),
        },
        {"shape_tests": pd.DataFrame(table)},
        statements=(statement,),
    )


def _obstacle(effect: Effect, covariates: np.ndarray, target: np.ndarray) -> str | None:
    if len(target) < effect.needed:
        return (
            f"the test needs {effect.needed} rated classes, and there are {len(target)}. "
            "Lower analysis.min_class_count, or give more labels a word with norms.words."
        )
    if not adds_to(covariates, target):
        return (
            f"in these ratings there is no {effect.claim}. "
            "Use finer ratings, for example with norms.custom."
        )
    return None


def _held_out(
    study: Study,
    norms: MatchedNorms,
    grams: np.ndarray,
    classes: np.ndarray,
    axis: str,
    target: np.ndarray,
) -> Findings:
    name = f"shape/{norms.name}/{axis}_r"
    test = held_out_test(grams, target, study.settings.analysis.permutations, study.settings.seed)
    if np.isnan(test.observed).all():
        reason = "the class means share nothing that could predict a rating. Try other layers."
        return Findings(omitted={name: reason})
    best = np.nanargmax(test.observed)
    departures = held_out_predictions(grams[best], target[:, None])[:, 0]
    table = {
        "norms": norms.name,
        "axis": axis,
        "layer": study.layers[best],
        "r": test.observed[best],
        "label": [study.selection.classes[index] for index in classes],
        "rating": target,
        "predicted": target.mean() + departures,
    }
    return Findings(
        {
            name: test.observed[best],
            f"{name}_p": test.p_corrected[best],
            f"{name}_layer": study.layers[best],
            f"{name}_median": np.nanmedian(test.observed),
        },
        {f"{norms.name}_held_out_{axis}_r": by_layer(study.layers, test.observed)},
        {"shape_held_out": pd.DataFrame(table)},
    )

"""Where errors lie relative to the probes' hyperplanes, and the paper's uncertainty model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.uncertainty.detection import ASSESSMENT_KEYS, assess
from affexp.analyses.uncertainty.inputs import on_correct_items, split
from affexp.errors import Undefined
from affexp.numerics.calibration.detection import auc, auc_within
from affexp.numerics.calibration.fits import Logistic, fit_logistic, fit_platt
from affexp.numerics.scaling import standardizer
from affexp.results import Findings, by_layer, findings_of
from affexp.study.stages import Study


@dataclass(frozen=True, eq=False)
class Pair:
    """The errors between two classes and their held-out correct items.

    `margins` is items x layers, positive toward the answer. The gold label picks the pair, and so
    must not pick the sign as well: that would give away which items are wrong.
    """

    first: str
    second: str
    items: np.ndarray
    correct: np.ndarray
    margins: np.ndarray


@dataclass(frozen=True, eq=False)
class PairModel:
    """A pair's fitted model. `test` masks the pair's items that it has not seen."""

    pair: Pair
    test: np.ndarray
    scale: np.ndarray
    logistic: Logistic
    platt: Logistic

    def probability(self, margins: np.ndarray) -> np.ndarray:
        """The probability that each answer is right, given its margins in all layers."""
        return self.platt.probability(self.logistic.log_odds(margins / self.scale)[:, None])


def analyse(study: Study) -> Findings:
    return _analyse(on_correct_items(study)[0])


@cached("analysis.min_pair_count", *ASSESSMENT_KEYS)
def _analyse(study: Study) -> Findings:
    pairs = confused_pairs(*on_correct_items(study))
    return _curves(pairs, study.layers) | findings_of("uncertainty", _paper_model, study, pairs)


def confused_pairs(study: Study, answers: np.ndarray) -> list[Pair]:
    """The pairs of kept classes that have errors. One probe, which never saw it, scores an item."""
    selection, probes = study.selection, study.probes
    if not any(map(len, probes.margin_items)):
        raise Undefined(
            "no wrong answer mistakes one kept class for another. Where there are wrong answers, "
            "lower analysis.min_class_count."
        )
    probes.fit(study.layers)
    correct, pairs = study.readings.correct, []
    for (first, second), items, *layers in zip(
        selection.pairs, probes.margin_items, *map(probes.margins, study.layers), strict=True
    ):
        if len(items):
            toward = np.where(answers[items] == selection.label_index[second], 1.0, -1.0)
            names = selection.classes[first], selection.classes[second]
            pairs.append(Pair(*names, items, correct[items], (toward * np.array(layers)).T))
    return pairs


def _curves(pairs: Sequence[Pair], layers: Sequence[int]) -> Findings:
    """Each error is set against the correct items of its own pair, as pairs differ in margin."""
    errors = np.concatenate([pair.margins[~pair.correct] for pair in pairs])
    curves = {
        "margin_correct": np.average(
            [np.abs(pair.margins[pair.correct]).mean(axis=0) for pair in pairs],
            axis=0,
            weights=[(~pair.correct).sum() for pair in pairs],
        ),
        "margin_error": np.abs(errors).mean(axis=0),
        "error_drift": errors.mean(axis=0),
        "error_answer_side": (1 + np.sign(errors).mean(axis=0)) / 2,
    }
    return Findings(
        series={name: by_layer(layers, values) for name, values in curves.items()},
        tables={"margins": pd.DataFrame({"layer": layers} | curves)},
    )


def _paper_model(study: Study, pairs: Sequence[Pair]) -> Findings:
    return evaluate(study, fit_pairs(study, pairs))


def fit_pairs(study: Study, pairs: Sequence[Pair]) -> list[PairModel]:
    """The model of each pair that has enough right and wrong answers."""
    needed = study.settings.analysis.min_pair_count
    scarcer = [min(pair.correct.sum(), (~pair.correct).sum()) for pair in pairs]
    models = [
        model
        for pair, count in zip(pairs, scarcer, strict=True)
        if count >= needed and (model := _fit_pair(study, pair)) is not None
    ]
    if not any(len(set(model.pair.correct[model.test])) == 2 for model in models):
        raise Undefined(
            f"no pair of classes has {needed} held-out correct items and {needed} errors that can "
            f"be split three ways; the best has {max(scarcer)}. Lower analysis.min_pair_count, or "
            "use more items."
        )
    return models


def evaluate(study: Study, models: Sequence[PairModel]) -> Findings:
    """The metrics of the pooled test parts."""
    tests = [(model.pair, _test_part(model)) for model in models]
    pooled = pd.concat([test.assign(pair=index) for index, (_, test) in enumerate(tests)])
    items, correct, probability, base_rate, strata = (
        pooled[name].to_numpy() for name in ("item", "correct", "probability", "base_rate", "pair")
    )
    areas, within = auc_within(probability, correct, strata)
    metrics = {
        "pairs": len(tests),
        "accuracy": np.mean((probability > 0.5) == correct),
        "baseline": max(correct.mean(), 1 - correct.mean()),
        "auc_within_pairs": within,
        "base_rate_auc": auc(base_rate, correct),
        "base_rate_accuracy": np.mean((base_rate > 0.5) == correct),
    }
    table = pd.DataFrame(
        [
            (pair.first, pair.second, pair.correct.sum(), (~pair.correct).sum(), len(test), area)
            for (pair, test), area in zip(tests, areas, strict=True)
        ],
        columns=["first", "second", "correct", "errors", "tested", "auc"],
    )
    return assess(study, "uncertainty", items, probability) | Findings(
        {f"uncertainty/{name}": value for name, value in metrics.items()},
        tables={"uncertainty_pairs": table},
    )


def split_pair(study: Study, pair: Pair) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks of the training, validation and test part, 60:20:20.

    The test part is drawn blind. Stratified, it would tell the calibrator its share of errors.
    """
    test = split(study, pair.items, 5, stratify=False) == 0
    validate = np.zeros_like(test)
    validate[~test] = split(study, pair.items[~test], 4, stratify=True) == 1
    return ~test & ~validate, validate, test


def _fit_pair(study: Study, pair: Pair) -> PairModel | None:
    """None where a fit would see only one outcome."""
    train, validate, test = split_pair(study, pair)
    if any(len(set(pair.correct[part])) < 2 for part in (train, validate)):
        return None
    scale = standardizer(pair.margins[train])[1]
    logistic = fit_logistic(pair.margins[train] / scale, pair.correct[train], penalty=1)
    scores = logistic.log_odds(pair.margins[validate] / scale)[:, None]
    return PairModel(pair, test, scale, logistic, fit_platt(scores, pair.correct[validate]))


def _test_part(model: PairModel) -> pd.DataFrame:
    pair, test = model.pair, model.test
    return pd.DataFrame(
        {
            "item": pair.items[test],
            "correct": pair.correct[test],
            "probability": model.probability(pair.margins[test]),
            "base_rate": pair.correct[~test].mean(),
        }
    )

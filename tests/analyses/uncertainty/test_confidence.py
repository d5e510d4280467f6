from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load
from scipy.special import softmax
from sklearn.metrics import brier_score_loss, roc_auc_score

from affexp.analyses.uncertainty import confidence
from affexp.analyses.uncertainty.cross_fitting import cross_fit
from affexp.analyses.uncertainty.predictor import Predictor
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.report.figures.confidence import FIGURES
from affexp.study.scores import LabelScores
from tests.support.answers import altered
from tests.support.worlds import plane_study


def small(**changes):
    return plane_study(**{"classes": 4, "items": 150, "layers": 2, "errors": 0.5} | changes)


def fitted(study):
    return cross_fit(study, study.readings.answers, np.arange(8.0).reshape(4, 2))


def test_noise_scores_one_half_even_where_it_is_wide_and_copied_and_signal_does_not():
    areas = []
    for signal in (0, 4):
        study = small(items=300, width=200, signal=signal)
        source, twice = study.source, np.arange(2400) // 2
        copies = {name: getattr(source, name)[twice] for name in ("gold", "answers", "groups")}
        study = altered(study, features=source.layers[:, twice], **copies)
        areas.append(confidence.analyse(study).metrics["confidence/auc"])
    assert areas[0] == pytest.approx(0.5, abs=0.05)
    assert areas[1] > 0.85


def test_nothing_behind_a_score_has_seen_its_item():
    """Shuffling vectors within a part changes exactly the fits that have seen that part."""
    study = small()
    table, predictor = fitted(study)
    before = load(predictor.to_bytes())

    def changed(fold, part):
        items = table.query(f"fold == {fold} and part == {part}")["item"].to_numpy()
        features = study.source.layers.copy()
        features[:, items] = features[:, items[::-1]]
        after = load(fitted(altered(study, features=features))[1].to_bytes())
        names = ("planes.0.normals", "readout.weights", "calibrator.logistic.weights")
        return [not np.allclose(before[name], after[name], atol=1e-3) for name in names]

    assert changed(0, 0) == [False, False, False]
    assert changed(0, 1) == [False, False, True]
    assert changed(1, 0) == [True, True, True]


def test_the_saved_predictor_is_one_that_was_tested():
    study = small(layers=8)
    study = altered(study, features=7 * study.source.layers + np.arange(12, dtype="f4"))
    table, predictor = fitted(study)
    predictor = Predictor.from_bytes(predictor.to_bytes())
    tested = table.query("fold == 0 and part == 0")
    items = tested["item"].to_numpy()
    evidence = predictor.evidence(study.source.layers[:, items], study.source.answers[items], None)
    calibrator = predictor.calibrator
    np.testing.assert_allclose(calibrator.confidence(evidence), tested["confidence"], atol=1e-4)
    np.testing.assert_allclose(
        calibrator.expected(evidence, predictor.ratings), tested[["valence", "arousal"]], atol=1e-4
    )


def test_figures_equal_scikit_learns_and_the_baseline_is_read_at_its_best():
    study = small(items=500, signal=0.5)
    readings, draw = study.readings, np.random.default_rng(1)
    debiased = draw.random((2000, 4))
    debiased[np.arange(2000), readings.answers] = 1 + draw.random(2000) + 0.5 * readings.correct
    bias = np.array([[0, 5, 0, 0.0]])
    scored = replace(readings, scores=LabelScores(debiased + bias, np.zeros(2000, int), bias))
    findings = confidence.analyse(study.on(scored))
    metrics = {name.removeprefix("confidence/"): value for name, value in findings.metrics.items()}
    table = findings.tables["confidence_items"]
    correct, found = table["correct"], table["confidence"]
    assert list(table["item"]) == list(range(2000))
    assert metrics["auc"] == pytest.approx(roc_auc_score(readings.correct, found))
    assert metrics["brier"] == pytest.approx(brier_score_loss(correct, found))
    top = roc_auc_score(correct, softmax(debiased, axis=1).max(axis=1))
    assert metrics["softmax_auc"] == pytest.approx(top)
    assert metrics["entropy_auc"] > 0.7
    assert metrics["gain_over_softmax"] == pytest.approx(metrics["auc"] - top)
    assert 0 < metrics["gain_over_softmax_low"] < metrics["gain_over_softmax_high"]
    assert metrics["ece"] < 0.04 < metrics["softmax_ece"]
    for row in findings.tables["confidence_labels"].itertuples():
        own = table["answer"] == row.answer
        assert row.auc == pytest.approx(roc_auc_score(correct[own], found[own]))
    risks = findings.tables["risk_coverage"].set_index("coverage")
    assert list(risks.loc[1.0]) == pytest.approx([1 - correct.mean()] * 4)
    assert risks["confidence"][0.5] < risks["softmax"][0.5] < risks["base_rate"][0.5]
    for spec in FIGURES:
        assert spec.draw(*(findings.tables[name] for name in spec.tables)).axes[0].lines


def test_base_rates_cannot_carry_the_auc_within_labels():
    study = small(items=500, signal=0)
    gold = study.source.gold
    guesses = np.random.default_rng(0).random(len(gold)) < 0.8
    answers = np.where(guesses, np.where(gold == 0, 1, 0), gold)
    answers[::40] = 2 + gold[::40] % 2
    metrics = confidence.analyse(altered(study, answers=answers)).metrics
    assert min(metrics["confidence/auc"], metrics["confidence/base_rate_auc"]) > 0.7
    assert metrics["confidence/auc_within_labels"] == pytest.approx(0.5, abs=0.05)


def test_every_answer_is_covered_kept_class_or_not_and_no_answer_is_left_out():
    study = small(signal=3, analysis={"classes": ["class00", "class01"]})
    answers = np.where(np.arange(600) % 10, study.source.answers, NO_ANSWER)
    tables = confidence.analyse(altered(study, answers=answers)).tables
    assert list(tables["confidence_items"]["item"]) == list(np.flatnonzero(answers >= 0))
    assert len(tables["confidence_labels"]) == 4
    assert tables["confidence_labels"]["auc"].min() > 0.7


def test_one_split_tests_its_own_fold_alone():
    study = small(protocol={"cross_validate": False, "standardize": False})
    items = confidence.analyse(study).tables["confidence_items"]["item"]
    assert list(items) == list(np.flatnonzero(study.selection.folds == 0))


def test_valence_comes_from_the_primary_norms():
    study = small(signal=3)
    unrated = replace(study.norms[0], name="anew", ratings={})
    found = confidence.analyse(replace(study, norms=(unrated, *study.norms)))
    assert "valence" not in found.tables["confidence_items"]
    assert "norms.words" in found.omitted["confidence/valence_r"]
    metrics = confidence.analyse(replace(study, norms=(*study.norms, unrated))).metrics
    assert min(metrics["confidence/valence_r"], metrics["confidence/arousal_r"]) > 0.8


def test_constant_vectors_give_a_base_rate():
    study = small()
    table = confidence.analyse(altered(study, features=0 * study.source.layers)).tables[
        "confidence_items"
    ]
    assert table["confidence"].between(0.25, 0.75).all()


def test_it_is_undefined_without_wrong_answers_or_enough_correct_items():
    study = small()
    with pytest.raises(Undefined, match="0 wrong answers"):
        confidence.analyse(altered(study, answers=study.source.gold))
    with pytest.raises(Undefined, match=r"Lower analysis\.min_class_count\.$"):
        confidence.analyse(study.with_analysis(items="all", min_class_count=120))

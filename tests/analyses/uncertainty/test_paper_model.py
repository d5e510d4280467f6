import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affexp.analyses.uncertainty import paper_model as uncertainty
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.report.figures.uncertainty import FIGURES
from tests.support.answers import altered, copied
from tests.support.worlds import plane_study


def small(**changes):
    study = plane_study(**{"classes": 3, "items": 150, "layers": 2, "errors": 0.4} | changes)
    return study.with_analysis(items="correct")


@pytest.mark.parametrize("cross_validate", [True, False])
def test_each_margin_is_one_unseen_probes_distance_toward_the_answer(cross_validate):
    study = copied(small(items=60, protocol={"cross_validate": cross_validate}))
    readings, selection = study.readings, study.selection
    probes, x = study.probes.at(1), readings.layer(1)
    pairs = uncertainty.confused_pairs(study, readings.answers)
    assert len(pairs) == 3
    for index, (pair, classes) in enumerate(zip(pairs, selection.pairs, strict=True)):
        sample = np.concatenate(selection.pair_sample(*classes))
        assert set(readings.gold[pair.items]) == set(readings.answers[pair.items]) == set(classes)
        for item, margin in zip(pair.items, pair.margins[:, 1], strict=True):
            fold = selection.folds[item] if cross_validate else 0
            odds = x[item] @ probes.weights[index, fold] + probes.intercepts[index, fold]
            sign = 1 if readings.answers[item] == classes[1] else -1
            assert margin == pytest.approx(sign * odds / probes.lengths[index, fold], abs=1e-5)
            trained = sample[selection.folds[sample] != fold]
            assert readings.groups[item] not in readings.groups[trained]
    errors = np.concatenate([pair.items[~pair.correct] for pair in pairs])
    assert set(selection.folds[errors]) == set(range(5))


def test_the_model_equals_scikit_learns_pipeline():
    study = small()
    truth, found = [], []
    for pair in uncertainty.confused_pairs(study, study.readings.answers):
        train, validate, test = uncertainty.split_pair(study, pair)
        assert (1 * train + validate + test == 1).all()
        assert [train.mean(), test.mean()] == pytest.approx([0.6, 0.2], abs=0.01)
        model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-9))
        model.fit(pair.margins[train], pair.correct[train])
        platt = CalibratedClassifierCV(FrozenEstimator(model))
        platt.fit(pair.margins[validate], pair.correct[validate])
        found += list(platt.predict_proba(pair.margins[test])[:, 1])
        truth += list(pair.correct[test])
    metrics = uncertainty.analyse(study.with_analysis(items="all")).metrics
    assert metrics["uncertainty/pairs"] == 3
    assert metrics["uncertainty/auc"] == pytest.approx(roc_auc_score(truth, found), abs=1e-3)
    assert metrics["uncertainty/brier"] == pytest.approx(brier_score_loss(truth, found), abs=1e-4)
    assert metrics["uncertainty/accuracy"] == np.mean((np.array(found) > 0.5) == truth)
    assert metrics["uncertainty/baseline"] == np.mean(truth)
    for name in ("auc", "ece", "brier"):
        low, value, high = (metrics[f"uncertainty/{name}{end}"] for end in ("_low", "", "_high"))
        assert low < value < high


@pytest.mark.parametrize("cross_validate", [True, False])
def test_noise_scores_one_half_and_signal_does_not(cross_validate):
    noise, signal = (
        uncertainty.analyse(
            small(items=800, width=150, signal=signal, protocol={"cross_validate": cross_validate})
        ).metrics["uncertainty/auc"]
        for signal in (0, 6)
    )
    assert noise == pytest.approx(0.5, abs=0.07)
    assert signal > 0.85


def test_base_rates_that_carry_the_pooled_auc_are_exposed():
    study = small(items=800, signal=0)
    gold, draw = study.source.gold, np.random.default_rng(0)
    wrong = draw.random(len(gold)) < np.array([0.7, 0.05, 0.05])[gold]
    study = altered(study, answers=np.where(wrong, (gold + 1) % 3, gold))
    metrics = uncertainty.analyse(study).metrics
    assert min(metrics["uncertainty/auc"], metrics["uncertainty/base_rate_auc"]) > 0.7
    assert metrics["uncertainty/auc_within_pairs"] == pytest.approx(0.5, abs=0.15)


def test_a_planted_drift_is_found_and_drawn():
    study = small(signal=0)
    gold, answers = (np.eye(12)[labels] for labels in (study.source.gold, study.source.answers))
    means = 5 * np.array([0.7 * gold + 0.3 * answers, 0.3 * gold + 0.7 * answers])
    findings = uncertainty.analyse(altered(study, features=study.source.layers + means))
    layers = findings.layers
    assert (layers["margin_error"] < 0.7 * layers["margin_correct"]).all()
    assert layers["error_drift"][0] < -0.3 < 0.3 < layers["error_drift"][1]
    assert layers["error_answer_side"][0] < 0.2 < 0.8 < layers["error_answer_side"][1]
    assert len(FIGURES) == 3
    for spec in FIGURES:
        assert spec.draw(*(findings.tables[name] for name in spec.tables)).axes[0].lines


def test_copies_stay_in_one_part():
    study = copied(small())
    pairs = uncertainty.confused_pairs(study, study.readings.answers)
    assert len(pairs) == 3
    for pair in pairs:
        groups = study.readings.groups[pair.items]
        sizes = [len(set(groups[part])) for part in uncertainty.split_pair(study, pair)]
        assert sum(sizes) == len(set(groups)) < len(groups)


def test_the_test_part_is_drawn_without_regard_to_what_is_right():
    study = small()
    pair = uncertainty.confused_pairs(study, study.readings.answers)[0]
    other = altered(study, answers=np.roll(study.source.answers, 70))
    assert (uncertainty.split_pair(study, pair)[2] == uncertainty.split_pair(other, pair)[2]).all()


def test_unanswered_items_are_left_out():
    study = small()
    answers = np.where(np.arange(450) % 4, study.source.answers, NO_ANSWER)
    pairs = uncertainty.confused_pairs(altered(study, answers=answers), answers)
    assert len(pairs) == 3
    for pair in pairs:
        assert set(pair.correct) == {False, True}
        assert (pair.items % 4).all()


def test_without_a_viable_pair_the_curves_stay_and_the_setting_is_named():
    findings = uncertainty.analyse(small(analysis={"min_pair_count": 500}))
    assert not findings.metrics
    assert "analysis.min_pair_count" in findings.omitted["uncertainty"]
    assert list(findings.series["error_drift"]) == [0, 1]


def test_it_is_undefined_without_answers_or_errors():
    study = small()
    with pytest.raises(Undefined, match="no answers"):
        uncertainty.analyse(altered(study, answers=None))
    with pytest.raises(Undefined, match="no wrong answer"):
        uncertainty.analyse(altered(study, answers=study.source.gold))

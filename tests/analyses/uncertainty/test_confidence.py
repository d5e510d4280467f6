from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import brier_score_loss, roc_auc_score

from affexp.analyses.uncertainty import confidence
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.report.figures.confidence import FIGURES
from affexp.study.scores import LabelScores
from tests.support.answers import altered, with_texts
from tests.support.worlds import plane_study


def small(**changes):
    return plane_study(**{"classes": 4, "items": 150, "layers": 2, "errors": 0.5} | changes)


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


@pytest.mark.parametrize("folds", [2, 3, 5, 7])
def test_nothing_behind_a_score_has_seen_its_folds_gold_labels(folds):
    study = with_texts(small(items=40, protocol={"folds": folds}))
    gold = np.where(study.folds == 1, (study.readings.gold + 1) % 4, study.readings.gold)
    other = study.on(replace(study.readings, gold=gold))
    vars(other)["folds"] = study.folds
    before, after = (confidence.analyse(one).tables["confidence_items"] for one in (study, other))
    for score in ("confidence", "words_confidence"):
        moved = (before[score] - after[score]).abs().groupby(before["fold"]).max()
        assert list(moved > 1e-4) == [fold != 1 for fold in range(folds)]


def test_the_rival_sees_no_activations_and_the_verdict_follows_the_gains_interval():
    (noise, signal) = (confidence.analyse(with_texts(small(signal=s))) for s in (0, 3))
    rival = noise.tables["confidence_items"]["words_confidence"]
    table, metrics = signal.tables["confidence_items"], signal.metrics
    np.testing.assert_allclose(table["words_confidence"], rival, atol=1e-4)
    area = roc_auc_score(table["correct"], table["words_confidence"])
    assert metrics["confidence/words_auc"] == pytest.approx(area)
    assert min(area, metrics["confidence/words_auc_within_labels"]) > 0.7
    assert metrics["confidence/gain_over_words"] == pytest.approx(metrics["confidence/auc"] - area)
    for found, supported in ((noise, False), (signal, True)):
        (verdict,), low = found.verdicts, found.metrics["confidence/gain_over_words_low"]
        assert (verdict.claim, verdict.supported) == ("confidence beyond words", supported)
        assert (low > 0) == supported
        assert f"[{low:.4f}, " in verdict.evidence
    for spec in FIGURES[1:]:
        (legend,) = spec.draw(*(signal.tables[name] for name in spec.tables)).legends
        assert "rival from words" in [text.get_text() for text in legend.texts]


def test_a_gain_that_may_be_chance_is_not_supported():
    found = confidence.analyse(with_texts(small(items=35, signal=1.5, analysis={"alpha": 1e-9})))
    assert found.metrics["confidence/gain_over_words"] > 0
    assert found.metrics["confidence/gain_over_words_low"] < 0
    assert found.verdicts[0].supported is False


def test_a_direction_that_marks_right_answers_is_found_in_35_texts_per_class():
    study = small(items=35, signal=0)
    marks = 3 * np.outer(study.readings.correct, np.eye(12)[0]).astype("f4")
    found = confidence.analyse(with_texts(altered(study, features=study.source.layers + marks)))
    assert found.verdicts[0].supported


def test_without_texts_the_claim_is_not_tested_and_other_texts_are_no_cache_hit():
    study = small(items=40)
    found = confidence.analyse(study)
    assert found.verdicts[0].supported is None
    assert "without texts" in found.verdicts[0].evidence
    assert not [name for name in found.metrics if "words" in name]
    telling, mute = (confidence.analyse(with_texts(study, share)).metrics for share in (1, 0))
    assert telling["confidence/words_auc"] > 0.95
    assert mute["confidence/words_auc"] < 0.65


def test_texts_that_share_no_term_leave_the_rival_a_base_rate():
    study = small(items=40)
    texts = tuple(chr(0x4E00 + item) for item in range(160))
    metrics = confidence.analyse(study.on(replace(study.readings, texts=texts))).metrics
    assert metrics["confidence/words_auc"] == pytest.approx(0.5, abs=0.15)


def test_few_large_groups_widen_the_interval_until_there_is_none():
    study = small(signal=1.5)

    def found(groups, **protocol):
        grouped = altered(small(signal=1.5, protocol=protocol), groups=groups)
        return confidence.analyse(with_texts(grouped))

    def width(findings):
        return findings.metrics["confidence/auc_high"] - findings.metrics["confidence/auc_low"]

    items = np.arange(len(study.source.gold))
    assert width(found(items % 3)) > width(found(items))
    alone = found(items % 3, cross_validate=False)
    assert "confidence/auc_low" not in alone.metrics
    assert alone.verdicts[0].supported is None
    assert "more groups" in alone.verdicts[0].evidence
    with pytest.raises(Undefined, match="too few groups"):
        found(items % 2)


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
    assert len(findings.tables["confidence_labels"]) == 4
    for row in findings.tables["confidence_labels"].itertuples():
        own = table["answer"] == row.answer
        assert row.auc == pytest.approx(roc_auc_score(correct[own], found[own]))
    risks = findings.tables["risk_coverage"].set_index("coverage")
    assert list(risks.loc[1.0]) == pytest.approx([1 - correct.mean()] * 4)
    assert risks["confidence"][0.5] < risks["softmax"][0.5] < risks["base_rate"][0.5]
    assert len(FIGURES) == 3
    for spec in FIGURES:
        assert spec.draw(*(findings.tables[name] for name in spec.tables)).axes[0].lines


def test_base_rates_cannot_carry_the_auc_within_labels():
    study, draw = small(items=1000, signal=0), np.random.default_rng(0)
    gold = study.source.gold
    answers = np.where(draw.random(len(gold)) < 0.6, draw.integers(2, size=len(gold)), gold)
    answers[::20] = 2 + draw.integers(2, size=len(gold) // 20)
    metrics = confidence.analyse(altered(study, answers=answers)).metrics
    assert min(metrics["confidence/auc"], metrics["confidence/base_rate_auc"]) > 0.6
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
    assert len(table) == 600
    assert table["confidence"].between(0.25, 0.75).all()


def test_it_is_undefined_without_wrong_answers_and_needs_no_kept_class():
    study = small(items=40)
    with pytest.raises(Undefined, match="0 wrong answers"):
        confidence.analyse(altered(study, answers=study.source.gold))
    metrics = confidence.analyse(study.with_analysis(min_class_count=120)).metrics
    assert metrics["confidence/items"] == 160

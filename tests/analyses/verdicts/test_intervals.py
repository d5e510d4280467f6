from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from affexp.analyses.geometry import alignment, separability, spectrum
from affexp.analyses.geometry.distances import dissimilarities
from affexp.analyses.verdicts import estimates, intervals, reliability
from affexp.errors import Undefined
from affexp.numerics.geometry.mds import pair_form
from tests.support.worlds import plane_study

METRICS = ("probe/peak_accuracy", "alignment/custom/best_r2")


def width(findings, name):
    return findings.metrics[f"{name}_high"] - findings.metrics[f"{name}_low"]


@pytest.mark.parametrize("distance", ["probe", "probe_rescaled", "d_prime", "cosine", "crossnobis"])
def test_every_headline_metric_lies_in_its_interval(distance):
    study = plane_study(errors=0.2, layers=2, analysis={"distance": distance})
    found = intervals.analyse(study)
    values = {"zero_shot/accuracy": study.readings.correct.mean()}
    for module in (separability, spectrum, alignment):
        values |= module.analyse(study).metrics
    for name in (*METRICS, "zero_shot/accuracy"):
        assert found.metrics[f"{name}_low"] < values[name] < found.metrics[f"{name}_high"]
    assert list(found.series["reliability"]) == [0, 1]


def test_copies_of_items_do_not_narrow_an_interval():
    study = plane_study(errors=0.3, items=100, analysis={"steps": [], "bootstrap": 500})
    readings, copies = study.readings, np.tile(np.arange(800), 4)
    copied = replace(
        readings,
        key="copies",
        layer=lambda index: readings.layer(index)[copies],
        gold=readings.gold[copies],
        answers=readings.answers[copies],
        groups=copies,
    )
    found = intervals.analyse(study.on(copied).with_analysis(distance="cosine"))
    share = readings.correct.mean()
    binomial = 2 * 1.96 * np.sqrt(share * (1 - share) / 800)
    assert width(found, "zero_shot/accuracy") == pytest.approx(binomial, rel=0.12)
    assert "probe/peak_accuracy_low" not in found.metrics


def test_the_interval_covers_where_one_writer_holds_half_of_the_items():
    study = plane_study(errors=0.3, items=50, analysis={"steps": [], "bootstrap": 99})
    readings, draw = study.readings, np.random.default_rng(0)
    writers, covered = np.where(np.arange(400) % 2, 0, 1 + np.arange(400) // 20), []
    for _ in range(100):
        right = draw.normal(size=400) + draw.normal(size=21)[writers] > 0
        answers = np.where(right, readings.gold, (readings.gold + 1) % len(readings.labels))
        own = study.on(replace(readings, answers=answers, groups=writers))
        estimate = partial(estimates.zero_shot_accuracy, own)
        found = intervals.interval(own, estimate, writers, (0, 1))
        covered.append(found.low < 0.5 < found.high)
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize("distance", ["probe", "cosine", "crossnobis"])
def test_reliability_is_a_cautious_estimate_of_the_match_with_fresh_items(distance):
    # Each layer of this world is a fresh sample.
    study = plane_study(classes=12, layers=6, signal=0.6, analysis={"distance": distance})
    match = pair_form(np.corrcoef(pair_form(dissimilarities(study).values))).mean()
    found = reliability.analyse(study).metrics["reliability/split_half"]
    assert match - 0.2 < found < match + 0.08


@pytest.mark.parametrize("distance", ["probe", "crossnobis"])
def test_noise_is_unreliable(distance):
    study = plane_study(classes=12, layers=5, signal=0, analysis={"distance": distance})
    assert reliability.analyse(study).metrics["reliability/split_half"] < 0.2


def test_perfect_probes_have_no_interval_and_no_reliability():
    found = intervals.analyse(plane_study(classes=5, layers=1, signal=300))
    assert {"reliability", "probe/peak_accuracy_low"} <= found.omitted.keys()
    assert "probe/peak_accuracy_low" not in found.metrics


def test_subjects_that_span_classes_leave_out_the_intervals_from_means():
    study = plane_study(layers=1, analysis={"distance": "cosine"})
    found = intervals.analyse(study.on(replace(study.readings, groups=np.arange(320) % 20)))
    assert width(found, "probe/peak_accuracy") > 0
    assert "subject" in found.omitted["alignment/custom/best_r2_low"]


def test_the_pair_filter_leaves_out_the_geometrys_intervals():
    found = intervals.analyse(plane_study(layers=1, analysis={"pair_filter": True}))
    assert "pair_filter" in found.omitted["alignment/custom/best_r2_low"]


def test_zero_shot_keeps_its_interval_when_no_class_is_kept():
    found = intervals.analyse(plane_study(errors=0.3, analysis={"min_class_count": 99}))
    assert width(found, "zero_shot/accuracy") > 0
    assert "min_class_count" in found.omitted["reliability"]


def test_crossnobis_halves_need_four_folds():
    study = plane_study(protocol={"folds": 3}, analysis={"distance": "crossnobis"})
    with pytest.raises(Undefined, match=r"protocol\.folds"):
        reliability.analyse(study)

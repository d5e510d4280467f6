from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from affexp.analyses.paired.metrics import Resampled
from affexp.data.masking import MASK
from affexp.errors import Undefined
from affexp.numerics.calibration.jackknife import CROSS_FIT_VARIANCE
from benchmarks.battery.differences import ACCURACY, AUC, METRICS, R2, ZERO_SHOT, Models, run_of
from tests.report.outcomes import answered


@pytest.fixture(scope="module")
def runs():
    """A model and a much weaker one, on the items of 30 writers."""
    return [run_of(study) for study in Models(0.6, writers=30).studies(0)]


def difference(first, second, name=ZERO_SHOT):
    return Resampled.of(second).since(Resampled.of(first), name)


def with_table(run, name, **columns):
    tables = run.findings.tables | {name: run.findings.tables[name].assign(**columns)}
    return replace(run, findings=replace(run.findings, tables=tables))


@pytest.mark.parametrize(
    ("name", "table", "measure", "inflation"),
    [
        (ZERO_SHOT, "predictions", lambda rows: rows["correct"].mean(), 1),
        (
            AUC,
            "confidence_items",
            lambda rows: roc_auc_score(rows["correct"], rows["confidence"]),
            CROSS_FIT_VARIANCE,
        ),
    ],
)
def test_the_error_is_that_of_leaving_out_each_writer(runs, name, table, measure, inflation):
    first, second = (run.findings.tables[table] for run in runs)
    gaps = [
        measure(second[second["group"] != group]) - measure(first[first["group"] != group])
        for group in first["group"].unique()
    ]
    assert len(gaps) == 30
    assert difference(*runs, name).error == pytest.approx(np.sqrt(29 * np.var(gaps) * inflation))


def test_a_weaker_model_is_found_and_a_run_does_not_differ_from_itself(runs):
    first, second = map(Resampled.of, runs)
    for name in METRICS:
        found = second.since(first, name)
        gap = runs[1].findings.metrics[name] - runs[0].findings.metrics[name]
        assert found.value == pytest.approx(gap)
        assert name == R2 or found.interval(0.05)[1] < 0
        assert first.since(first, name).p == 1


def test_equal_models_with_writers_do_not_differ_unless_the_writers_are_ignored():
    draw, writers = np.random.default_rng(0), np.arange(400) % 20

    blank = answered(np.ones(400, bool))

    def false_alarms(groups, worlds):
        found = []
        for _ in range(worlds):
            correct = draw.normal(size=(2, 400)) + draw.normal(size=(2, 20))[:, writers] > 0
            pair = [with_table(blank, "predictions", correct=one, group=groups) for one in correct]
            for run, one in zip(pair, correct, strict=True):
                run.findings.metrics[ZERO_SHOT] = one.mean()
            found.append(difference(*pair).p < 0.05)
        return np.mean(found)

    assert false_alarms(writers, 300) <= 0.075
    assert false_alarms(np.arange(400), 30) > 0.3


def test_items_are_shared_where_only_masked_words_differ():
    plain = answered(np.arange(10) < 5)
    texts = pd.Series(plain.findings.tables["predictions"]["text"])
    masked = with_table(
        answered(np.arange(10) < 3), "predictions", text=texts.where(texts > "t4", MASK)
    )
    with pytest.raises(Undefined, match="do not share their items"):
        difference(plain, masked)
    masked.settings["dataset"]["mask_emotion_words"] = True
    assert difference(plain, masked).value == pytest.approx(-0.2)


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"label": "fear"}, "do not share their items"),
        ({"group": np.arange(10) // 2}, "group their items differently"),
        ({"correct": True}, "no longer give its metric"),
    ],
)
def test_runs_that_do_not_match_are_refused(columns, reason):
    run = answered(np.arange(10) < 5)
    with pytest.raises(Undefined, match=reason):
        difference(run, with_table(run, "predictions", **columns))


def test_a_damaged_file_costs_only_the_differences_that_need_it(runs):
    damaged = replace(runs[1], findings=replace(runs[1].findings, files={"bootstrap.json": b"{"}))
    with pytest.raises(Undefined, match="no longer give its metric"):
        difference(runs[0], damaged, R2)
    assert difference(runs[0], damaged).value < 0


def test_a_geometry_of_other_items_is_not_paired(runs):
    study = Models(0.6, writers=30).studies(0)[0].with_analysis(items="correct")
    with pytest.raises(Undefined, match="different classes or items"):
        difference(runs[0], run_of(study), ACCURACY)


def test_one_writer_of_half_the_items_leaves_a_bootstrap_few_degrees_of_freedom(runs):
    # Kish's count: 490² / (245² + 245) is just under 4 groups.
    writers = np.arange(490).clip(244)
    studies = Models(0.6).studies(0)
    skewed = [run_of(one.on(replace(one.readings, groups=writers))) for one in studies]
    assert difference(*skewed, ACCURACY).freedom == pytest.approx(3, abs=0.05)
    assert difference(*runs, ACCURACY).freedom == pytest.approx(29, abs=0.1)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affexp.report.folder import write_run
from affexp.report.sweep.differences import MOST_VALUES, neighbours
from affexp.report.sweep.folder import read_sweep, write_sweep
from affexp.report.sweep.jobs import Job
from tests.report.outcomes import answered
from tests.support.commands import features, run_here, without_figures

ITEMS = np.arange(200)


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    without_figures(monkeypatch)


def swept(*rows):
    return [dict(zip("ab", row, strict=True)) for row in rows]


def sweep(folder, runs, keys=("model",)):
    jobs = []
    for index, (name, run) in enumerate(runs.items()):
        write_run(run, folder / str(index))
        jobs.append(Job(name, folder / str(index), dict(zip(keys, name.split(), strict=True))))
    return write_sweep(jobs, folder)


def test_a_grid_is_compared_in_one_key_at_a_time():
    pairs = sorted(neighbours(swept("00", "01", "10", "11")))
    assert pairs == [(0, 1, ["b"]), (0, 2, ["a"]), (1, 3, ["a"]), (2, 3, ["b"])]


def test_runs_that_differ_in_two_keys_at_once_name_both():
    assert list(neighbours(swept("00", "11"))) == [(0, 1, ["a", "b"])]


def test_many_values_are_compared_with_the_first_alone():
    pairs = neighbours(swept(*(f"{value}0" for value in range(MOST_VALUES + 1))))
    assert [pair[:2] for pair in pairs] == [(0, n + 1) for n in range(MOST_VALUES)]


def test_differences_are_corrected_for_their_number_and_put_in_words(tmp_path):
    runs = {"small": ITEMS < 100, "twin": (ITEMS >= 10) & (ITEMS < 112), "large": ITEMS < 140}
    comparison = sweep(tmp_path, {name: answered(one) for name, one in runs.items()})
    table = pd.read_csv(tmp_path / "differences.csv")
    assert table[["first", "second", "differs"]].to_numpy().tolist() == [
        ["small", "twin", False],
        ["small", "large", True],
        ["twin", "large", True],
    ]
    assert table["difference"].tolist() == pytest.approx([0.01, 0.2, 0.19])
    assert (table["p_corrected"] / table["p"]).tolist() == pytest.approx([1, 3, 2])
    assert comparison.answers[:3] == [
        "Zero-shot accuracy: from 50.0% to 70.0% over the 3 jobs.",
        "2 of 3 paired differences are significant after correction.",
        "Zero-shot accuracy goes from 50.0% to 70.0% when model goes from small to large: "
        "+20.0 points (95% interval +13.9 to +26.1).",
    ]
    moved = tmp_path.rename(tmp_path.with_name(f"{tmp_path.name} moved"))
    assert read_sweep(moved).answers == comparison.answers


def test_a_setting_that_changes_nothing_adds_no_comparison(tmp_path):
    runs = {f"{n} {k}": answered(n > ITEMS) for n in (100, 108) for k in "xyz"}
    paired = sweep(tmp_path, runs, ("model", "k")).paired
    table = paired.table
    assert paired.distinct["repeats"].tolist() == [2]
    assert table["given"].tolist() == ["k=x", "k=y", "k=z"]
    assert table["p_corrected"].tolist() == table["p"].tolist()


def test_no_significant_difference_is_not_called_equality(tmp_path):
    comparison = sweep(tmp_path, {"a": answered(ITEMS < 100), "b": answered(ITEMS < 101)})
    assert "does not show that the jobs are equal" in comparison.answers[-1]


def test_a_metric_that_could_not_be_paired_is_not_passed_off_as_tested(tmp_path):
    def run(right, peak):
        found = answered(right > ITEMS)
        metrics = found.findings.metrics | {"probe/peak_accuracy": peak}
        return replace(found, findings=replace(found.findings, metrics=metrics))

    *_, none, gap = sweep(tmp_path, {"a": run(100, 0.6), "b": run(101, 0.9)}).answers
    assert "not significant" in none
    assert gap.startswith("That leaves out jobs that could not be paired on Peak pair accuracy")


def test_a_seed_that_differs_too_is_named(tmp_path):
    runs = {"text 0": answered(ITEMS < 100), "last 1": answered(ITEMS < 140)}
    last = sweep(tmp_path, runs, ("pooling", "protocol.seed")).answers[-1]
    assert "when pooling, protocol.seed goes from text, 0 to last, 1:" in last


def test_a_job_that_was_asked_for_twice_is_no_second_seed(tmp_path):
    runs = {"a": answered(ITEMS < 100), "a ": answered(ITEMS < 100), "b": answered(ITEMS < 140)}
    comparison = sweep(tmp_path, runs)
    assert comparison.paired.table["seeds"].tolist() == [1]
    assert "These counts include 1 that repeated another job's settings." in comparison.answers


def test_other_items_get_a_reason_and_no_interval(tmp_path):
    paired = sweep(tmp_path, {"a": answered(ITEMS < 100), "b": answered(ITEMS[:50] < 5)}).paired
    assert paired.table.empty
    assert paired.left_out[0] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "do not share their items" in paired.left_out[0]


def test_a_sweep_pairs_the_geometry_of_its_jobs_seed_by_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = ["analysis.steps=[geometry,intervals]", "analysis.bootstrap=100"]
    values = ["analysis.layers=0,1", "seed=0,1", "hydra.sweep.dir=sweep"]
    assert run_here("-m", *features(tmp_path), *steps, *values) == 0
    summary, table = (pd.read_csv(f"sweep/{name}.csv") for name in ("summary", "differences"))
    assert set(table["metric"]) == {"probe/peak_accuracy", "alignment/glasgow/best_r2"}
    for row in table.itertuples():
        first, second = summary.groupby("analysis.layers")[row.metric].mean()
        assert row.difference == pytest.approx(second - first)
        # The two layers are the same means under other noise.
        assert row.seeds == 2 and row.low < 0 < row.high and not row.differs

from dataclasses import replace

import pandas as pd

from affexp.report.folder import read_run, write_run
from affexp.report.headlines import MOST_OWN, headline_rows
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.figures import sweep_pictures
from affexp.report.sweep.folder import write_sweep
from affexp.report.sweep.jobs import Job
from affexp.report.terminal import print_outcome, print_sweep
from tests.report.outcomes import outcome

STEP = "my_module.my_analysis"
LONG = "mine/" + "a_very_long_name_" * 4


def with_own(metrics):
    run = outcome({"zero_shot/accuracy": 0.25} | metrics)
    return replace(run, findings=replace(run.findings, own_metrics={STEP: tuple(metrics)}))


def test_the_primary_norms_lead():
    run = outcome({f"alignment/{norms}/best_r2": 0.5 for norms in ("anew", "nrc_vad")})
    assert list(headline_rows(run)) == [
        "Paper: alignment with ANEW",
        "Paper: alignment with NRC-VAD",
    ]
    run = replace(run, provenance={"primary_norms": "nrc_vad"})
    assert list(headline_rows(run)) == [
        "Paper: alignment with NRC-VAD",
        "Paper: alignment with ANEW",
    ]


def test_only_built_in_counts_of_layers_are_shown_as_a_share():
    rows = headline_rows(with_own({"my_layers": 2}))[STEP]
    rows += headline_rows(outcome({"spectrum/eigengap_layers": 2}))["Paper: spectrum and Isomap"]
    assert [value for _, value, _ in rows] == ["2", "2 of 3"]


def test_own_metrics_have_their_intervals_and_a_limit():
    rows = headline_rows(with_own({"r": 0.5, "r_low": 0.25, "r_high": 0.75, "x": 1, "x_low": 0}))
    shown = [(headline.title, interval) for headline, _, interval in rows[STEP]]
    assert shown == [("r", "0.25 to 0.75"), ("x", ""), ("x_low", "")]
    many = headline_rows(with_own({f"m{index}": index for index in range(100)}))
    assert len(many[f"{STEP} (first {MOST_OWN} of 100)"]) == MOST_OWN


def test_own_metrics_reach_the_console_the_pages_and_the_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    jobs = [Job(key, tmp_path / key, {"key": key}) for key in "ab"]
    for job, value in zip(jobs, (0.125, 0.375), strict=True):
        write_run(with_own({"error": value, LONG: 4321}), job.folder)
    run = read_run(jobs[1].folder)
    assert run.findings.own_metrics == {STEP: ("error", LONG)}
    assert f"<h3>{STEP}</h3>" in (jobs[1].folder / "report.html").read_text(encoding="utf-8")

    drawn = {}
    monkeypatch.setattr(
        "affexp.report.sweep.figures.render",
        lambda name, caption, draw, tables, *_: drawn.setdefault(name, tables[0]),
    )
    sweep_pictures(Comparison.of(jobs), None)
    points = drawn["by_key"][["panel", "value"]].to_numpy().tolist()
    assert points == [["error", 0.125], ["error", 0.375]]
    monkeypatch.setattr("affexp.report.sweep.folder.sweep_pictures", lambda *_: [])
    comparison = write_sweep(jobs, tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["error"].isna().all() and list(summary["metric/error"]) == [0.125, 0.375]
    texts = [(tmp_path / "report.html").read_text(encoding="utf-8")]
    for show, subject in ((print_outcome, run), (print_sweep, comparison)):
        show(subject)
        texts.append(capsys.readouterr().out)
    assert all(part in text for text in texts for part in (STEP, "0.375", "4321"))

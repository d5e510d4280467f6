import sys

import pandas as pd
import pytest

from affexp.cache import Cache
from affexp.cli.commands.compare import main
from affexp.report.folder import write_failure, write_run
from affexp.report.sweep.folder import write_sweep
from affexp.report.sweep.jobs import Job, find_jobs
from affexp.report.terminal import print_outcome
from tests.report.outcomes import DEMO, HOSTILE, coordinates, job, outcome
from tests.support.browser import browser_page


def test_compare_pools_seeds_and_shows_failures_and_published_figures(
    tmp_path, monkeypatch, capsys
):
    runs = [("gemma", 0, 0.2), ("gemma", 1, 0.4), ("gpt2", 0, 0.5)]
    for index, (model, seed, accuracy) in enumerate(runs):
        found = outcome({"zero_shot/accuracy": accuracy}, notices=(DEMO,), model=model, seed=seed)
        write_run(found, tmp_path / f"runs/{index}")
    write_failure(tmp_path / "runs/3", outcome(model="mistral").settings, "[gated] model")
    monkeypatch.setattr(sys, "argv", ["", f"runs={tmp_path}/runs/*", f"output={tmp_path}/out"])
    main()
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert summary["seed"].tolist() == [0, 1, 0, 0]
    assert summary["status"].tolist() == ["finished"] * 3 + ["failed"]
    assert summary["zero_shot/accuracy"].dropna().tolist() == [0.2, 0.4, 0.5]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for text in (page, capsys.readouterr().out):
        assert all(part in text for part in ("30.0%", "± 14.1%", "[gated] model", DEMO))
    assert "36 of 42" in page and "34 of 80" not in page
    assert (tmp_path / "out/figures/by_model.name.pdf").exists()


def test_presets_are_named_and_repeats_are_kept_apart(tmp_path):
    for index, protocol in enumerate(["paper", "robust", "robust"]):
        write_run(outcome(protocol=protocol), tmp_path / str(index))
    assert [tuple(found.swept.values()) for found in find_jobs([tmp_path])] == [
        ("paper", "1"),
        ("robust", "1"),
        ("robust", "2"),
    ]


def test_a_sweep_in_which_all_failed_is_reported(tmp_path):
    jobs = [
        Job("a", tmp_path / "0", {"seed": "0"}, "boom"),
        Job("b", tmp_path / "1", {"seed": "1"}),
    ]
    write_sweep(jobs, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("0 of 2 jobs finished", "boom", "no finished run"))


def test_the_console_keeps_text_and_fits_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = "alignment/nrc_vad/best_r2"
    print_outcome(outcome({name: 0.5, f"{name}_low": 0.4, f"{name}_high": 0.6}))
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("0.400 to 0.600", "[bold]joy[/]", "no pair has [25]"))
    assert max(map(len, printed.splitlines())) <= 80


@pytest.mark.filterwarnings("error:Glyph")
def test_both_pages_work_offline_from_a_moved_folder(tmp_path):
    before, moved = tmp_path / "before", tmp_path / "moved here"
    tables = {"coordinates": coordinates(HOSTILE, [0, 1, 2])}
    only = job(before / "job #0", {"prompt": HOSTILE[6]}, tables=tables, notices=(DEMO,))
    write_sweep([only, Job(HOSTILE[5], before / "1", {"prompt": "x"}, HOSTILE[6])], before)
    before.rename(moved)
    with browser_page() as (page, errors):
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((moved / "report.html").as_uri())
        assert page.inner_text(".banner") == DEMO
        assert page.evaluate("window.hit") is None
        assert page.evaluate("document.images[0].naturalWidth") > 0
        page.locator("#jobs summary", has_text=HOSTILE[6]).first.click()
        page.get_by_role("link", name="Open this job's report").click()
        page.wait_for_load_state()
        assert page.inner_text(".banner") == DEMO
        assert page.locator("#map title").all_text_contents() == HOSTILE
        assert page.evaluate("window.hit") is None
    assert errors == []
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []


def test_without_the_cache_no_figure_goes_through_it(tmp_path):
    write_sweep([job(tmp_path / "sweep/0", {}, cache=False)], tmp_path / "sweep")
    assert (tmp_path / "sweep/figures/by_depth.png").exists()
    assert not Cache().root.exists()
    job(tmp_path / "cached", {})
    assert Cache().root.exists()

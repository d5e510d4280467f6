"""Writing a folder costs no file of the user's, and no earlier result unless it succeeds."""

import errno
import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from affexp import Result
from affexp.errors import AffexpError
from affexp.report.folder import read_run, write_failure, write_run
from affexp.report.sweep.folder import write_sweep
from affexp.report.sweep.jobs import find_jobs
from affexp.results import Findings
from affexp.tracking.status import RunStatus
from tests.report.outcomes import job, outcome
from tests.support.commands import contents, without_figures

TABLE = pd.DataFrame({"a": [1]})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    without_figures(monkeypatch)
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


def with_files(files):
    plain = outcome()
    return replace(plain, findings=plain.findings | Findings(files=files))


@pytest.mark.parametrize("name", ["norms.csv", "report.html", "run.json"])
def test_a_file_that_affexp_did_not_write_is_not_replaced(name, folder):
    (folder / name).write_text('{"outputs": ["notes.txt"]}')
    (folder / "notes.txt").write_text("mine")
    before = contents(folder)
    with pytest.raises(AffexpError, match=f"already holds {name}"):
        Result(outcome(tables={"norms": TABLE})).save(folder)
    assert contents(folder) == before


def test_a_sweeps_summary_does_not_replace_the_users(folder):
    (folder / "summary.csv").write_text("mine")
    with pytest.raises(AffexpError, match=r"already holds summary\.csv"):
        write_sweep([job(folder / "0", {})], folder)
    assert (folder / "summary.csv").read_text() == "mine"


def test_a_link_in_place_of_an_output_is_not_written_through(folder):
    write_run(outcome(), folder)
    (folder / "mine.txt").write_text("mine")
    (folder / "prompt.txt").unlink()
    (folder / "prompt.txt").symlink_to("mine.txt")
    with pytest.raises(AffexpError, match=r"already holds prompt\.txt"):
        write_run(outcome(), folder)
    assert (folder / "mine.txt").read_text() == "mine"


@pytest.mark.parametrize("pattern", ["norms.csv", "n*.csv"])
def test_an_earlier_output_that_is_now_an_input_stays(pattern, folder):
    write_run(outcome(tables={"norms": TABLE}), folder)
    with pytest.raises(AffexpError, match="is an input"):
        write_run(outcome(dataset={"path": folder / pattern}), folder)
    assert (folder / "norms.csv").exists()


def test_a_rewrite_removes_what_is_stale_and_keeps_what_was_edited(folder):
    write_run(with_files({"vectors/joy.gguf": b"1", "vectors/fear.gguf": b"2"}), folder)
    (folder / "prompt.txt").write_text("edited")
    write_run(with_files({"vectors/joy.gguf": b"3"}), folder)
    assert contents(folder / "vectors") == {"joy.gguf": b"3"}
    assert (folder / "prompt.edited-1.txt").read_text() == "edited"
    assert read_run(folder).prompt == outcome().prompt


def test_no_output_leaves_its_folder(folder):
    with pytest.raises(AffexpError, match="outside"):
        write_run(with_files({"vectors/../../joy.gguf": b""}), folder)
    assert not list(folder.parent.glob("*.gguf"))


def test_a_full_disk_and_its_report_leave_the_earlier_run_whole(folder, monkeypatch):
    write_run(outcome(tables={"first": TABLE}), folder)
    before, write_bytes = contents(folder), Path.write_bytes

    def fill_up(path, content):
        if b"<html" in content:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(AffexpError, match=r"No space left on device\. Free some"):
        write_run(outcome(tables={"second": TABLE}), folder)
    write_failure(folder, {}, "full")
    assert contents(folder) == before


def test_what_an_interrupted_write_has_left_is_cleared_away(folder, monkeypatch):
    write_run(outcome(tables={"first": TABLE}), folder)
    rename = Path.replace

    def interrupt(path, target):
        if target.name == "metrics.json":
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt)
        write_run(outcome(tables={"second": TABLE}), folder)
    assert not (folder / "run.json").exists()
    write_failure(folder, {}, "gated model")
    assert set(contents(folder)) == {"run.json"}
    with pytest.raises(AffexpError, match="gated model"):
        read_run(folder)


def test_other_results_do_not_inherit_the_status_of_the_run_that_they_replace(folder):
    write_run(outcome(), folder)
    RunStatus("first", {}).closed("FINISHED").save(folder)
    Result.load(folder).save(folder)
    assert (folder / "tracking.json").exists()
    write_run(outcome({"other": 1}), folder)
    assert not (folder / "tracking.json").exists()


def test_a_run_saved_from_python_holds_no_password(folder):
    address = "https://ada:hunter2@127.0.0.1/scorer"
    Result(outcome(steering={"scorer": address}, notices=(address,))).save(folder)
    assert not any(b"hunter2" in content for content in contents(folder).values())
    saved = json.loads((folder / "run.json").read_text())
    assert saved["settings"]["steering"]["scorer"] == "https://***@127.0.0.1/scorer"


def test_copies_and_failed_reruns_are_not_compared_as_runs(folder):
    for name in ("a", "mlruns/1/abc/artifacts"):
        write_run(outcome(), folder / name)
    write_failure(folder / "a/.rerun", {}, "gated model")
    assert [found.folder.name for found in find_jobs([folder])] == ["a"]
    assert len(find_jobs([folder / "mlruns/1/abc"])) == 1

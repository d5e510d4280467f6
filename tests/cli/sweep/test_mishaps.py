"""Whole commands that meet a closed pipe, a used folder, a full disk or a secret."""

import errno
import json
import os
import pickle
from pathlib import Path

import pytest
import yaml
from hydra.experimental.callback import Callback

from affexp.cli.main import argument_parser
from affexp.cli.sweep.plan import planned
from affexp.errors import AffexpError
from affexp.report.folder import read_run
from affexp.report.outputs import holds_results
from affexp.tracking.status import RunStatus
from tests.support.commands import closed_pipe, contents, features, run_here, runs_in, statuses

TOKEN = "hf_0123456789"


def fail(study):
    raise AffexpError("planted fault")


def outside_rerun(folder):
    return {name: content for name, content in contents(folder).items() if ".rerun/" not in name}


def test_a_closed_pipe_costs_no_result(here, monkeypatch):
    with closed_pipe(monkeypatch, "stdout"), closed_pipe(monkeypatch, "stderr"):
        assert run_here(*features(here), "hydra.run.dir=out") == 0
    assert read_run(here / "out").findings.metrics["probe/classes"] == 6
    assert statuses(here) == ["FINISHED"]


@pytest.mark.parametrize("flags", [(), ("-m",)])
def test_a_rerun_replaces_the_results_only_if_it_succeeds(flags, here, monkeypatch, capsys):
    arguments, out = [*flags, *features(here), "hydra.run.dir=out"], here / "out"
    job = out / "0" if flags else out
    assert run_here(*arguments) == 0
    before = contents(out)

    with monkeypatch.context() as patch:
        patch.setattr("affexp.cli.sweep.job.run", fail)
        assert run_here(*arguments, "seed=1") == 1
    assert outside_rerun(out) == before
    assert f"The earlier results in {job} stay." in capsys.readouterr().err
    failed = runs_in(here)[-1]
    assert (failed.info.status, failed.data.params["seed"]) == ("FAILED", "1")
    assert "metrics.json" not in contents(Path(failed.info.artifact_uri))

    assert run_here(*arguments, "seed=2") == 0
    assert contents(out).keys() == before.keys()
    assert read_run(job).settings["seed"] == 2
    assert yaml.safe_load((job / ".hydra/config.yaml").read_text())["seed"] == 2
    last = runs_in(here)[-1]
    assert (last.info.status, last.data.tags["affexp.id"]) == ("FINISHED", RunStatus.read(job).id)
    assert RunStatus.read(out).command.endswith("seed=2")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("norms.csv", ()),
        ("tracking.json", ()),
        (".hydra/config.yaml", ()),
        ("summary.csv", ("-m",)),
    ],
)
def test_a_file_in_the_way_stops_the_command_before_it_starts(name, flags, here, capsys):
    arguments = [*flags, *features(here), "hydra.run.dir=."]
    (here / name).parent.mkdir(exist_ok=True)
    (here / name).write_text("mine")
    before = contents(here)
    assert run_here(*arguments) == 1
    assert f"already holds {name}" in capsys.readouterr().err
    assert contents(here) == before


def test_a_full_disk_gives_one_message_and_a_failed_run(here, monkeypatch, capsys):
    from affexp.cli.sweep.job import run

    write_bytes = Path.write_bytes

    def refuse(path, content):
        if path.is_relative_to(here / "out"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    def fill_up(study):
        monkeypatch.setattr(Path, "write_bytes", refuse)
        return run(study)

    monkeypatch.setattr("affexp.cli.sweep.job.run", fill_up)
    assert run_here(*features(here), "hydra.run.dir=out") == 1
    *earlier, last = capsys.readouterr().err.splitlines()
    assert last.startswith("FAILED") and "Free some disk space" in last
    assert not [line for line in earlier if "space" in line or "FAILED" in line]
    assert statuses(here) == ["FAILED"]
    assert not holds_results(here / "out")


def test_variables_hold_for_the_whole_command_and_only_secrets_are_masked(here, monkeypatch):
    monkeypatch.setenv("CACHE_KEY", "features")
    variables = [f"+hydra.job.env_set.HF_TOKEN={TOKEN}", "hydra.job.env_set.MLFLOW_EXPERIMENT_ID=0"]
    leak = "steering.scorer=https://ada:hunter2@127.0.0.1/a,https://ada:hunter2@127.0.0.1/b"
    assert run_here("-m", *features(here), *variables, leak, "hydra.sweep.dir=out") == 0
    assert len(list(here.glob("mlruns/0/*/artifacts"))) == 3
    assert "HF_TOKEN" not in os.environ
    for name, content in contents(here).items():
        assert TOKEN.encode() not in content and b"hunter2" not in content, name
    saved = json.loads((here / "out/0/run.json").read_text())["settings"]
    assert saved["dataset"]["name"] == "features"


def test_a_launcher_gets_a_secret_through_the_environment_alone():
    arguments = ["hydra/launcher=submitit_local", f"hydra.job.env_set={{HF_TOKEN:{TOKEN},A:1_0}}"]
    with planned(argument_parser().parse_intermixed_args(arguments), arguments) as plan:
        remote = plan.context.config_loader.load_sweep_config(plan.config, [])
        assert dict(remote.hydra.job.env_set) == {"HF_TOKEN": TOKEN, "A": "1_0"}
        assert TOKEN.encode() not in pickle.dumps((plan.config, remote, plan.command))


def test_a_password_in_the_address_of_the_data_is_not_printed(here, capsys):
    assert run_here("dataset=file", "dataset.path=https://ada:hunter2@127.0.0.1/a.csv") == 1
    message = capsys.readouterr().err
    assert "dataset.path" in message and "hunter2" not in message


class Diary(Callback):
    def __getattribute__(self, event):
        def note(job_return=None, **_):
            status = f":{job_return.status.name}" if job_return else ""
            with Path("diary.txt").open("a") as file:
                print(event.removeprefix("on_") + status, file=file)

        return note if event.startswith("on_") else super().__getattribute__(event)


@pytest.mark.parametrize(
    ("flags", "events"),
    [
        ((), "run_start job_start job_end:FAILED run_end:FAILED"),
        (("-m",), "multirun_start job_start job_end:FAILED multirun_end"),
    ],
)
def test_callbacks_are_called_as_hydra_calls_them(flags, events, here, monkeypatch):
    monkeypatch.setattr("affexp.cli.sweep.job.run", fail)
    callback = f"+hydra.callbacks.diary._target_={__name__}.Diary"
    assert run_here(*flags, *features(here), callback) == 1
    assert (here / "diary.txt").read_text().split() == events.split()

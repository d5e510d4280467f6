import json
import os
import shutil
import subprocess
import sys
import threading

import pandas as pd
import pytest
from mlflow import MlflowClient

from affexp.cli.commands.log import log_folders
from affexp.errors import AffexpError
from affexp.report.folder import write_run
from affexp.results import Findings, Outcome
from affexp.settings import make_settings
from affexp.tracking import liveness
from affexp.tracking.runs import tracked
from affexp.tracking.status import STATUS_FILE, RunStatus, now
from affexp.tracking.store import HEARTBEAT_TAG, Store
from tests.report.outcomes import outcome
from tests.support.commands import (
    client_of,
    contents,
    features,
    free_port,
    job_folders,
    run_here,
    runs_in,
    statuses,
    with_empty_store,
)


def test_a_sweep_is_a_parent_whose_children_mirror_their_folders(here, monkeypatch):
    batches, log_batch = [], MlflowClient.log_batch

    def counted(self, run_id, **parts):
        batches.append(run_id)
        log_batch(self, run_id, **parts)

    monkeypatch.setattr(MlflowClient, "log_batch", counted)
    assert run_here("-m", *features(here), "analysis.min_class_count=10,500", "seed=7") == 0
    parent, kept, starved = runs = runs_in(here)
    client, folder = client_of(here), job_folders(here)[0]

    def artifacts(run):
        return {artifact.path for artifact in client.list_artifacts(run.info.run_id)}

    assert sorted(batches) == sorted(run.info.run_id for run in runs)
    assert kept.info.run_name == f"min_class_count=10 #{kept.data.tags['affexp.id'][:4]}"
    assert kept.data.tags["title"] == "analysis.min_class_count=10"
    assert kept.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert parent.data.params["swept.analysis.min_class_count"] == "10,500"
    assert {"summary.csv", "report.html"} <= artifacts(parent) and "0" not in artifacts(parent)
    assert artifacts(kept) == {path.name for path in folder.iterdir()} >= {".hydra", "report.html"}
    assert kept.info.artifact_uri.removeprefix("file://").startswith(str(here / "mlruns"))

    assert kept.data.params.items() >= {"seed": "7", "analysis.distance": "probe"}.items()
    assert "model.name" not in kept.data.params
    assert kept.data.tags["provenance.data_hash"] and kept.data.tags["provenance.torch_version"]
    assert kept.data.metrics.items() >= json.loads((folder / "metrics.json").read_text()).items()
    history = client.get_metric_history(kept.info.run_id, "layer/probe_accuracy")
    layers = pd.read_csv(folder / "layers.csv", index_col="layer")
    assert {point.step: point.value for point in history} == pytest.approx(
        layers["probe_accuracy"].to_dict()
    )

    assert starved.info.status == "FINISHED"
    assert "probe/peak_accuracy" not in starved.data.metrics
    assert "min_class_count" in starved.data.tags["omitted.probe"]


def test_an_inherited_run_id_and_others_runs_are_left_alone(here, monkeypatch):
    Store()
    client = client_of(here)
    other = client.create_run(client.get_experiment_by_name("affexp").experiment_id, start_time=1)
    monkeypatch.setenv("MLFLOW_RUN_ID", other.info.run_id)
    assert run_here(*features(here)) == 0
    assert statuses(here) == ["RUNNING", "FINISHED"]
    assert not runs_in(here)[0].data.metrics


def test_the_users_own_files_in_a_runs_folder_are_not_logged(here):
    (here / "mine").mkdir()
    (here / "mine" / "private.txt").write_text("not for the server")
    assert run_here(*features(here), "hydra.run.dir=mine") == 0
    logged = {path.name for path in (here / "mlruns").rglob("*")}
    assert {"metrics.json", "config.yaml"} <= logged and "private.txt" not in logged


def test_a_copied_sweep_is_logged_once_with_its_artifacts(here, monkeypatch):
    assert run_here("-m", *features(here), "seed=0,1") == 0
    laptop = with_empty_store(here / "my laptop")
    shutil.move(here / "multirun", laptop / "copy")
    monkeypatch.chdir(laptop)
    for _ in range(2):
        log_folders("copy")
    parent, *children = runs_in(laptop)
    assert [run.data.metrics for run in children] == [r.data.metrics for r in runs_in(here)[1:]]
    for run, job in zip(children, ("0", "1"), strict=True):
        (saved,) = laptop.glob(f"copy/*/*/{job}/metrics.json")
        peak = json.loads(saved.read_text())["probe/peak_accuracy"]
        assert run.data.metrics["probe/peak_accuracy"] == peak
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    logged = contents(laptop / "mlruns")
    assert sum(name.endswith("artifacts/report.html") for name in logged) == 3

    for pattern in ("report.html", "config.yaml"):
        next(laptop.glob(f"mlruns/**/{pattern}")).unlink()
    log_folders(".")
    assert contents(laptop / "mlruns") == logged
    shutil.rmtree(laptop / "mlruns")
    log_folders("copy")
    assert contents(laptop / "mlruns") == logged
    assert len(runs_in(laptop)) == 3


def test_a_log_that_broke_off_is_completed_without_doubles(here, monkeypatch):
    findings = Findings({"odd@name": 1.0}, {"curve": {0: 0.5, 1: 0.7}})
    settings = make_settings(prompt={"template": "{text}" + "x" * 7000}).model_dump(mode="json")
    write_run(Outcome(findings, settings, {}), here / "saved")
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifact", lambda *_: 1 / 0)
        with pytest.raises(AffexpError, match="Cannot log"):
            log_folders("saved")
    log_folders("saved")
    (run,) = runs_in(here)
    assert run.info.status == "FINISHED"
    assert len(client_of(here).get_metric_history(run.info.run_id, "layer/curve")) == 2
    assert sorted(run.data.metrics.values()) == [0.7, 1.0]


def test_a_damaged_folder_does_not_keep_the_others_from_being_logged(here):
    for name in ("a", "b"):
        write_run(outcome(), here / "saved" / name)
    (here / "saved/a/metrics.json").write_text("{")
    with pytest.raises(AffexpError, match=r"saved/a is damaged"):
        log_folders("saved")
    assert statuses(here) == ["FINISHED"]


def test_the_experiment_is_chosen_by_its_id(here, monkeypatch):
    number = client_of(here).create_experiment("mine")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", number)
    Store().start(RunStatus("job", {}).begun(), here)
    assert len(client_of(here).search_runs([number])) == 1
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "other")
    with pytest.raises(AffexpError, match="Unset one of them"):
        Store()
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "77")
    with pytest.raises(AffexpError, match="no experiment 77"):
        Store()


def test_a_run_that_ended_while_the_store_was_away_is_not_marked_as_killed(here):
    write_run(outcome(), here / "job")
    run_status = RunStatus("job", {}).begun()
    with liveness.alive(Store().start(run_status, here / "job"), print):
        run_status.closed("FINISHED").save(here / "job")
    assert Store().close_abandoned() == 0
    assert statuses(here) == ["FINISHED"]
    assert runs_in(here)[0].data.metrics["probe/classes"] == 11


def test_a_requeued_job_continues_its_run(here):
    RunStatus("job", {}, is_sweep=True).save(here / "job")
    with pytest.raises(SystemExit), tracked(here / "job"):
        sys.exit(-1)
    assert statuses(here) == ["KILLED"]
    with tracked(here / "job") as run_status:
        assert statuses(here) == ["RUNNING"]
        run_status.closed("FINISHED").save(here / "job")
    assert statuses(here) == ["FINISHED"]
    assert "error" not in runs_in(here)[0].data.tags


def test_a_run_on_another_machine_is_closed_only_after_a_long_silence(here):
    store = Store()
    silent, _ = (store.start(RunStatus(name, {}).begun(), here) for name in ("silent", "beating"))
    client_of(here).set_tag(silent, HEARTBEAT_TAG, now() - 1001 * liveness.SILENCE_SECONDS)
    assert store.close_abandoned() == 1
    assert statuses(here) == ["KILLED", "RUNNING"]


def test_a_live_run_keeps_beating_after_a_failed_beat(monkeypatch):
    monkeypatch.setattr(liveness, "BEAT_SECONDS", 0.01)
    beats = threading.Semaphore(0)

    def beat():
        beats.release()
        raise ConnectionError

    run_id = RunStatus("job", {}).id
    with liveness.alive(run_id, beat):
        assert beats.acquire(timeout=60) and beats.acquire(timeout=60)
        assert not liveness.is_abandoned(run_id, last_beat=0)
    assert liveness.is_abandoned(run_id, last_beat=now())
    liveness.forget(run_id)


def test_an_unreachable_server_stops_the_work_before_it_begins(here, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ada:hunter2@127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    assert run_here(*features(here)) == 1
    message = capsys.readouterr().err
    assert "Cannot use the MLflow store at http://***@127.0.0.1" in message
    assert "hunter2" not in message
    assert not (here / "multirun").exists()


def test_a_status_from_the_future_is_refused(here):
    RunStatus("job", {}).save(here)
    (here / STATUS_FILE).write_text(
        (here / STATUS_FILE).read_text().replace('"format": 1', '"format": 2')
    )
    with pytest.raises(AffexpError, match="newer affexp"):
        log_folders(str(here))


@pytest.mark.parametrize(("chosen", "expected"), [(None, "true"), ("false", "false")])
def test_telemetry_is_off_before_mlflow_is_imported_unless_chosen(chosen, expected):
    name = "MLFLOW_DISABLE_TELEMETRY"
    environment = {key: value for key, value in (os.environ | {name: chosen}).items() if value}
    code = f"import affexp.tracking, os, sys; print(os.environ['{name}'], 'mlflow' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.split() == [expected, "False"]

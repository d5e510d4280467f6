"""The default store survives what happens to a working folder."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from affexp.cli.commands.log import log_folders
from affexp.errors import AffexpError
from affexp.report.folder import write_run
from affexp.tracking.connection import ui_command
from affexp.tracking.store import Store
from tests.report.outcomes import outcome
from tests.support.commands import contents, runs_in, statuses, with_empty_store


def log_a_run(name):
    write_run(outcome(), name)
    log_folders(name)


def test_an_interrupted_first_use_blocks_nothing(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("alembic.command.upgrade", interrupt)
        Store()
    assert not (tmp_path / "mlflow.db").exists()

    # As MLflow leaves it when it is stopped between a migration and the note of it.
    with closing(sqlite3.connect(with_empty_store(tmp_path) / "mlflow.db")) as store:
        store.executescript("DELETE FROM experiments; DELETE FROM alembic_version")
    Store()
    assert runs_in(tmp_path) == []


@pytest.mark.parametrize("script", ["CREATE TABLE notes (text)", None])
def test_another_file_of_that_name_is_left_alone(script, tmp_path, monkeypatch):
    from affexp.tracking.sqlite import create_whole

    path = tmp_path / "mlflow.db"
    if script:
        with closing(sqlite3.connect(path)) as store:
            store.executescript(script)
        before = path.read_bytes()
        create_whole(path)
    else:
        path.write_bytes(before := b"not a database" * 100)
        monkeypatch.chdir(tmp_path)
        with pytest.raises(AffexpError, match="If the file is damaged"):
            Store()
    assert path.read_bytes() == before


def test_an_older_store_of_files_blocks_nothing(here):
    assert ui_command() == "mlflow ui"
    (here / "mlruns/0").mkdir(parents=True)
    (here / "mlruns/0/meta.yaml").write_text("name: Default\n")
    log_a_run("saved")
    assert statuses(here) == ["FINISHED"]
    assert contents(here / "mlruns/0") == {"meta.yaml": b"name: Default\n"}
    assert ui_command().endswith("--backend-store-uri sqlite:///mlflow.db")


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_artifacts_follow_the_working_folder(carry, here, monkeypatch):
    old, new = with_empty_store(here / "old"), here / "new é"
    monkeypatch.chdir(old)
    log_a_run("first")
    carry(old, new)
    left = contents(old)
    monkeypatch.chdir(new)
    log_a_run("second")
    assert contents(old) == left
    assert len(list(new.glob("mlruns/1/*/artifacts/metrics.json"))) == 2
    assert [run.info.artifact_uri.startswith(str(new)) for run in runs_in(new)] == [True] * 2


def test_a_store_that_is_used_from_another_folder_keeps_its_artifacts_there(here, monkeypatch):
    (here / "work").mkdir()
    monkeypatch.chdir(here / "work")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{here}/mlflow.db")
    for name in ("first", "second"):
        log_a_run(name)
    assert len(list(here.glob("work/mlruns/1/*/artifacts/metrics.json"))) == 2

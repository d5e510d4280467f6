"""Make an SQLite store appear whole and move with its folder, which MLflow does not."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import mlflow
from mlflow.entities import Experiment
from mlflow.utils.file_utils import local_file_uri_to_path, path_to_local_sqlite_uri
from sqlalchemy import make_url

from affexp.files import write_atomically

# The only tables that get rows while MLflow is still creating the others.
_FILLED_AT_CREATION = {"alembic_version", "workspaces"}


def uri_of(path: Path) -> str:
    return path_to_local_sqlite_uri(path)


def file_of(uri: str) -> Path | None:
    """The file behind an SQLite address; None for any other store."""
    name = make_url(uri).database if uri.startswith("sqlite:///") else None
    return Path(name).absolute() if name and not name.startswith((":", "file:")) else None


def create_whole(path: Path) -> None:
    """Create the store unless there is one. Hold its lock meanwhile.

    MLflow takes seconds over this, and cannot go on from where it was stopped. So it works on
    another file, and one that it has left half made, which holds no run yet, is replaced.
    """
    if path.exists() and not _is_half_made(path):
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fresh = Path(folder, "mlflow.db")
        mlflow.MlflowClient(uri_of(fresh)).search_experiments()
        write_atomically(path, fresh.read_bytes())


def follow_move(path: Path, experiment: Experiment) -> None:
    """Point the experiment at the mlruns/ beside the store, if both were moved or copied here.

    MLflow keeps absolute paths to artifacts, and has no call that changes them.
    """
    number, location = experiment.experiment_id, experiment.artifact_location
    old, new = Path(local_file_uri_to_path(location)), path.parent / "mlruns" / number
    is_default = old.is_absolute() and old.parts[-2:] == ("mlruns", number)
    if not is_default or os.path.realpath(old) == os.path.realpath(new):
        return
    # Otherwise the store was begun from another working folder, which still has its artifacts.
    if not (_exists(new) or not _exists(old.parents[1]) or _exists(old.parents[1] / path.name)):
        return
    with closing(sqlite3.connect(path, timeout=20)) as store, store:
        store.execute(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
            (str(new), number),
        )
        query = "SELECT run_uuid, artifact_uri FROM runs WHERE experiment_id = ?"
        for run, uri in store.execute(query, (number,)).fetchall():
            if uri.startswith(location) and (_exists(new / run) or not _exists(old / run)):
                moved = str(new / run / "artifacts")
                store.execute("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", (moved, run))


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path raises in another user's folder)


def _is_half_made(path: Path) -> bool:
    """Whether the file has no tables, or some of MLflow's and nothing in them."""
    with closing(sqlite3.connect(path, timeout=20)) as store:
        rows = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = {name for (name,) in rows}
        if tables and "experiments" not in tables:
            return False
        names = sorted(tables - _FILLED_AT_CREATION, key=lambda name: name != "experiments")
        quoted = (name.replace('"', '""') for name in names)
        return not any(
            store.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchall() for name in quoted
        )

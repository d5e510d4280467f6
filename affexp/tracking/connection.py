"""Find and open the MLflow store, and the experiment in it that takes the runs."""

import os
from contextlib import nullcontext
from pathlib import Path

import mlflow
from filelock import FileLock
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from affexp.errors import AffexpError
from affexp.settings.secrets import redact
from affexp.tracking import sqlite

_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_SERVER_HELP = (
    "\nStart its server, correct MLFLOW_TRACKING_URI, or unset that to log to mlflow.db in this "
    "folder."
)
_FILE_HELP = (
    "\nIt needs free disk space in a folder that can be written. If the file is damaged, move it "
    "away: `python -m affexp.log runs=multirun` fills a new one."
)


def connect() -> tuple[mlflow.MlflowClient, Experiment]:
    """The store's client and the experiment. Raises AffexpError where they cannot be used."""
    uri, file = tracking_uri(), None
    try:
        file = sqlite.file_of(uri)
        # Several processes would otherwise all create the tables.
        with FileLock(f"{file}.lock") if file else nullcontext():
            if file:
                sqlite.create_whole(file)
            client = mlflow.MlflowClient(uri)
            experiment = _find_experiment(client)
            if file:
                sqlite.follow_move(file, experiment)
    except Exception as error:
        raise AffexpError(
            f"Cannot use the MLflow store at {redact(uri)}: {brief(error)}"
            + ("" if isinstance(error, AffexpError) else _FILE_HELP if file else _SERVER_HELP)
        ) from None
    return client, experiment


def brief(error: Exception) -> str:
    """The first line of an error, with secrets masked."""
    return redact(str(error)).strip().partition("\n")[0][:300] or type(error).__name__


def tracking_uri() -> str:
    """The user's store, or mlflow.db here. MLflow would take an old mlruns/, and then refuse it."""
    if mlflow.is_tracking_uri_set():
        return mlflow.get_tracking_uri()
    return sqlite.uri_of(Path("mlflow.db"))


def ui_command() -> str:
    """The command that shows the store."""
    is_found = mlflow.get_tracking_uri() == tracking_uri()
    return "mlflow ui" if is_found else "mlflow ui --backend-store-uri sqlite:///mlflow.db"


def _find_experiment(client: mlflow.MlflowClient) -> Experiment:
    name, number = (os.environ.get(f"MLFLOW_EXPERIMENT_{key}") for key in ("NAME", "ID"))
    experiment = _numbered(client, number) if number else _named(client, name or "affexp")
    if number and name and name != experiment.name:
        raise AffexpError(
            f"MLFLOW_EXPERIMENT_ID={number} is the experiment {experiment.name}, but "
            f"MLFLOW_EXPERIMENT_NAME is {name}. Unset one of them."
        )
    if experiment.lifecycle_stage != "active":
        raise AffexpError(
            f"the experiment {experiment.name} was deleted. Choose another, as with "
            f"MLFLOW_EXPERIMENT_NAME, or run `mlflow experiments restore -x "
            f"{experiment.experiment_id}`."
        )
    return experiment


def _numbered(client: mlflow.MlflowClient, number: str) -> Experiment:
    try:
        return client.get_experiment(number)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
    raise AffexpError(f"it has no experiment {number}. Correct or unset MLFLOW_EXPERIMENT_ID.")


def _named(client: mlflow.MlflowClient, name: str) -> Experiment:
    if experiment := client.get_experiment_by_name(name):
        return experiment
    try:
        return _numbered(client, client.create_experiment(name, tags=_EXPERIMENT_TAGS))
    except MlflowException:
        # A process on another machine may have been quicker.
        if experiment := client.get_experiment_by_name(name):
            return experiment
        raise

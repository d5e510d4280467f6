"""The MLflow store. Every call names its run, so an inherited MLFLOW_RUN_ID has no effect."""

import getpass
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from affexp.errors import AffexpError
from affexp.report.folder import read_summary
from affexp.report.outputs import published_files
from affexp.settings.secrets import redact
from affexp.tracking.entries import metric_points, outcome_tags
from affexp.tracking.liveness import forget, is_abandoned
from affexp.tracking.status import RunStatus, now

ID_TAG = "affexp.id"
HEARTBEAT_TAG = "affexp.heartbeat"

_SQLITE = "sqlite:///"
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}


class Store:
    def __init__(self) -> None:
        """Open the store. Raises AffexpError where the store cannot be used."""
        uri = mlflow.get_tracking_uri()
        try:
            with _first_use(uri):
                self._client = mlflow.MlflowClient(uri)
                self._experiment = self._find_experiment()
        except Exception as error:
            raise AffexpError(
                f"Cannot use the MLflow store at {redact(uri)}. Start its server, correct "
                "MLFLOW_TRACKING_URI, or unset that to log to mlflow.db in this folder. "
                f"The cause: {brief(error)}"
            ) from None

    def start(self, run_status: RunStatus) -> str:
        """The id of the status's run, which is created, or set running again after a requeue."""
        run = self._find(run_status.id)
        if run is None:
            return self._create(run_status)
        self.beat(run.info.run_id)
        self._client.update_run(run.info.run_id, status="RUNNING")
        return run.info.run_id

    def beat(self, run_id: str) -> None:
        self._client.set_tag(run_id, HEARTBEAT_TAG, now())

    def publish(self, folder: Path) -> bool:
        """Log a folder whose run has ended. False if the store has all of it already."""
        run_status = RunStatus.read(folder)
        run = self._find(run_status.id)
        # The end time is set last, so it vouches for the rest.
        if run and run.info.end_time == run_status.ended:
            return False
        run_id = run.info.run_id if run else self._create(run_status)
        metrics, tags = [], {"error": run_status.error} if run_status.error else {}
        if run and "error" in run.data.tags:
            self._client.delete_tag(run_id, "error")
        if run_status.status == "FINISHED" and run_status.ended and not run_status.is_sweep:
            outcome = read_summary(folder)
            # With a fixed time stamp, a second attempt adds no second copy of a point.
            metrics = [
                Metric(name, value, run_status.ended, step)
                for name, value, step in metric_points(outcome.findings)
            ]
            tags = outcome_tags(outcome)
        self._client.log_batch(
            run_id,
            metrics=metrics,
            params=[Param(*item) for item in run_status.params.items()],
            tags=[RunTag(*item) for item in redact(tags).items()],
        )
        # By name, since the folder may be one of the user's that holds private files too.
        for name, path in published_files(folder).items():
            self._client.log_artifact(run_id, str(path), name.rpartition("/")[0])
        self._client.set_terminated(run_id, run_status.status, run_status.ended)
        forget(run_id)
        return True

    def close_abandoned(self) -> int:
        """Mark the runs whose process is gone as KILLED, and count them."""
        running = self._client.search_runs([self._experiment], "attributes.status = 'RUNNING'")
        closed = 0
        for run in running:
            run_id, beat = run.info.run_id, run.data.tags.get(HEARTBEAT_TAG)
            if not beat or not is_abandoned(run_id, int(beat)):
                continue
            # It may have finished since the search.
            if self._client.get_run(run_id).info.status == "RUNNING":
                self._client.set_tag(run_id, "error", "Its process was killed.")
                self._client.set_terminated(run_id, "KILLED", int(beat))
                closed += 1
            forget(run_id)
        return closed

    def _find_experiment(self) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "affexp"
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            try:
                return self._client.create_experiment(name, tags=_EXPERIMENT_TAGS)
            except MlflowException:
                # A process on another machine may have been quicker.
                if (experiment := self._client.get_experiment_by_name(name)) is None:
                    raise
        if experiment.lifecycle_stage != "active":
            raise AffexpError(
                f"the experiment {name} was deleted. Set MLFLOW_EXPERIMENT_NAME to another name, "
                f"or run `mlflow experiments restore -x {experiment.experiment_id}`."
            )
        return experiment.experiment_id

    def _find(self, status_id: str) -> Run | None:
        found = self._client.search_runs([self._experiment], f"tags.`{ID_TAG}` = '{status_id}'")
        return found[0] if found else None

    def _create(self, run_status: RunStatus) -> str:
        tags = {
            ID_TAG: run_status.id,
            HEARTBEAT_TAG: str(now()),
            "mlflow.user": getpass.getuser(),
            "mlflow.source.name": "affexp",
            "mlflow.source.type": "LOCAL",
            "command": run_status.command,
        }
        if run_status.parent and (parent := self._find(run_status.parent)):
            tags["mlflow.parentRunId"] = parent.info.run_id
        run = self._client.create_run(
            self._experiment, run_status.started, tags, run_status.name[:250]
        )
        return run.info.run_id


def brief(error: Exception) -> str:
    """The first line of an error, with secrets masked."""
    return redact(str(error)).strip().partition("\n")[0][:300] or type(error).__name__


def _first_use(uri: str) -> AbstractContextManager[object]:
    """A lock for an SQLite store, whose tables several processes would otherwise all create."""
    if not uri.startswith(_SQLITE):
        return nullcontext()
    return FileLock(unquote(uri.removeprefix(_SQLITE).partition("?")[0]) + ".lock")

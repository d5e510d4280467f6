"""Log runs to MLflow. Every call names its run, so an inherited MLFLOW_RUN_ID has no effect."""

import getpass
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from mlflow.entities import Metric, Param, Run, RunTag

from affexp.errors import AffexpError
from affexp.report.folder import read_summary
from affexp.report.outputs import SWEEP_RECORD, published_files, read_record
from affexp.settings.secrets import redact
from affexp.tracking import views
from affexp.tracking.connection import connect, tracking_uri, ui_command
from affexp.tracking.descriptions import as_text, describe_run, description
from affexp.tracking.entries import metric_points, outcome_tags
from affexp.tracking.liveness import forget, is_abandoned
from affexp.tracking.names import short_name
from affexp.tracking.status import RunStatus, now, status_folder

ID_TAG = "affexp.id"
FOLDER_TAG = "affexp.folder"
HEARTBEAT_TAG = "affexp.heartbeat"
DESCRIPTION_TAG = "mlflow.note.content"

_LOCAL_UI = "http://127.0.0.1:5000"


class Store:
    """The runs of one experiment. Opening it raises AffexpError if the store cannot be used."""

    def __init__(self) -> None:
        self._client, experiment = connect()
        self._experiment = experiment.experiment_id
        self._experiment_tags = set(experiment.tags)

    def start(self, run_status: RunStatus, folder: Path) -> str:
        """The id of the status's run, which is created, or set running again after a requeue."""
        run = self._find(run_status.id)
        if run is None:
            return self._create(run_status, folder)
        self.beat(run.info.run_id)
        self._client.update_run(run.info.run_id, status="RUNNING")
        return run.info.run_id

    def beat(self, run_id: str) -> None:
        self._client.set_tag(run_id, HEARTBEAT_TAG, now())

    def publish(self, runs: Sequence[tuple[Path, RunStatus]]) -> int:
        """Log these folders, whose runs have ended, and count those of which anything was lacking.

        All get their end before any gets its artifacts, for which the disk may have no room.
        """
        ended = [(folder, *self._end(folder, run_status)) for folder, run_status in runs]
        return sum(self._upload(folder, run_id, is_new) for folder, run_id, is_new in ended)

    def invitation(self, view_key: str) -> str:
        """The lines that tell the user how to open a view."""
        uri, route = urlsplit(tracking_uri()), views.view_route(self._experiment, view_key)
        if uri.scheme in ("http", "https"):
            # Without the user's name and password, for which the browser asks.
            server = f"{uri.scheme}://{uri.netloc.rpartition('@')[2]}{uri.path.rstrip('/')}"
            return f"The main metrics are in MLflow:\n{server}/{route}"
        return f"For the main metrics, start `{ui_command()}` and open\n{_LOCAL_UI}/{route}"

    def close_abandoned(self) -> int:
        """End the runs whose process is gone, and count those that it marks as KILLED."""
        running = self._client.search_runs([self._experiment], "attributes.status = 'RUNNING'")
        killed = 0
        for run in running:
            run_id, beat = run.info.run_id, run.data.tags.get(HEARTBEAT_TAG)
            if not beat or not is_abandoned(run_id, int(beat)):
                continue
            # It may have ended while the store was away or full, and then its folder says how.
            with suppress(AffexpError, KeyError, OSError):
                folder = Path(run.data.tags[FOLDER_TAG])
                run_status = RunStatus.latest(folder)
                if run_status.id == run.data.tags[ID_TAG] and run_status.ended:
                    self.publish([(status_folder(folder), run_status)])
            # It may also have finished since the search.
            if self._client.get_run(run_id).info.status == "RUNNING":
                self._client.set_tag(run_id, "error", "Its process was killed.")
                self._client.set_terminated(run_id, "KILLED", int(beat))
                killed += 1
            forget(run_id)
        return killed

    def _end(self, folder: Path, run_status: RunStatus) -> tuple[str, bool]:
        """Log all of a run but its artifacts. Returns its id, and whether this was news."""
        run = self._find(run_status.id)
        # The end time is set last, so it vouches for the rest.
        if run and run.info.end_time == run_status.ended and run.info.status != "RUNNING":
            return run.info.run_id, False
        metrics, tags = [], {"error": run_status.error} if run_status.error else {}
        paragraphs = [as_text(text) for text in (*tags.values(), *_answers(folder))]
        if run_status.status == "FINISHED" and run_status.ended and not run_status.is_sweep:
            outcome = read_summary(folder)
            # With a fixed time stamp, a second attempt adds no second copy of a point.
            metrics = [
                Metric(name, value, run_status.ended, step)
                for name, value, step in metric_points(outcome.findings)
            ]
            tags, paragraphs = outcome_tags(outcome), describe_run(outcome)
        run_id = run.info.run_id if run else self._create(run_status, folder)
        tags[DESCRIPTION_TAG] = description(paragraphs, self._links(folder, run_status, run_id))
        self._save_views(run_status, run_id)
        if run and "error" in run.data.tags:
            self._client.delete_tag(run_id, "error")
        self._client.log_batch(
            run_id,
            metrics=metrics,
            params=[Param(*item) for item in redact(run_status.params).items()],
            tags=[RunTag(*item) for item in redact(tags).items()],
        )
        self._client.set_terminated(run_id, run_status.status, run_status.ended)
        forget(run_id)
        return run_id, True

    def _links(self, folder: Path, run_status: RunStatus, run_id: str) -> dict[str, str]:
        links = {}
        if "report.html" in published_files(folder):
            links["Report"] = views.report_route(self._experiment, run_id)
        if run_status.is_sweep:
            key = views.view_key(run_status)
            links["The jobs' main metrics"] = views.view_route(self._experiment, key)
        return links

    def _save_views(self, run_status: RunStatus, run_id: str) -> None:
        """Add the views that show this run. One that is there stays, as it may have been edited."""
        wanted = [views.all_runs_view()]
        if run_status.is_sweep:
            wanted.append(views.sweep_view(run_status, run_id, short_name(run_status)))
        for name, value in (view.tag for view in wanted):
            if name not in self._experiment_tags:
                self._client.set_experiment_tag(self._experiment, name, value)
                self._experiment_tags.add(name)

    def _upload(self, folder: Path, run_id: str, everything: bool) -> bool:
        """Log the folder's files, or only those that the store lacks. False if there are none."""
        # By name, since the folder may be one of the user's that holds private files too.
        files = published_files(folder)
        if not everything:
            for place in {posixpath.dirname(name) for name in files}:
                for artifact in self._client.list_artifacts(run_id, place or None):
                    files.pop(artifact.path, None)
        for name, path in files.items():
            self._client.log_artifact(run_id, str(path), posixpath.dirname(name))
        return bool(files)

    def _find(self, status_id: str) -> Run | None:
        found = self._client.search_runs([self._experiment], f"tags.`{ID_TAG}` = '{status_id}'")
        return found[0] if found else None

    def _create(self, run_status: RunStatus, folder: Path) -> str:
        tags = {
            ID_TAG: run_status.id,
            FOLDER_TAG: redact(str(folder.absolute())),
            HEARTBEAT_TAG: str(now()),
            "mlflow.user": getpass.getuser(),
            "mlflow.source.name": "affexp",
            "mlflow.source.type": "LOCAL",
            "command": redact(run_status.command),
            "title": run_status.name,
        }
        if run_status.parent and (parent := self._find(run_status.parent)):
            tags["mlflow.parentRunId"] = parent.info.run_id
        run = self._client.create_run(
            self._experiment, run_status.started, tags, short_name(run_status)
        )
        return run.info.run_id


def _answers(folder: Path) -> list[str]:
    """The sentences with which a sweep's report opens. Any other folder has none."""
    path = folder / SWEEP_RECORD
    return read_record(path).get("answers", []) if path.name in published_files(folder) else []

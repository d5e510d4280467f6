"""Log run folders to MLflow afterwards."""

from pathlib import Path

from affexp.cli.commands.frame import run_command
from affexp.console import say
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.report.folder import read_status
from affexp.report.naming import run_title
from affexp.report.outputs import RECORD, STATUS_FILE
from affexp.tracking.connection import brief
from affexp.tracking.entries import params_of
from affexp.tracking.status import RunStatus
from affexp.tracking.store import Store
from affexp.tracking.views import ALL_RUNS

USAGE = """
python -m affexp.log runs=FOLDER

Logs every run and sweep under FOLDER to MLflow: to MLFLOW_TRACKING_URI, or else to mlflow.db in
the working folder. Use it after the server was away, or for a folder copied from a cluster.
What the store already has is left as it is, and artifacts that it has lost are restored.
"""


def main() -> None:
    run_command(USAGE, log_folders, required=["runs"])


def log_folders(runs: str) -> None:
    root = user_path(runs)
    folders = {path.parent for name in (STATUS_FILE, RECORD) for path in root.rglob(name)}
    if not folders:
        raise AffexpError(f"There is no run in {root}. Name a folder under multirun/.")
    # MLflow's own copy of a run counts only where the original is gone.
    ordered = sorted(folders, key=lambda folder: (folder.name == "artifacts", folder))
    runs_by_id: dict[str, tuple[Path, RunStatus]] = {}
    problems = []
    for folder in ordered:
        try:
            run_status = _status_of(folder)
            runs_by_id.setdefault(run_status.id, (folder, run_status))
        except AffexpError as error:
            problems.append(str(error))
    store, logged = Store(), 0
    # Sweeps come first, so that their jobs find them.
    for folder, run_status in sorted(runs_by_id.values(), key=lambda run: not run[1].is_sweep):
        if run_status.ended is None:
            say(f"Left out {folder}: it has not ended.")
            continue
        try:
            logged += store.publish([(folder, run_status)])
        except AffexpError as error:
            problems.append(str(error))
        except Exception as error:
            raise AffexpError(f"Cannot log {folder}: {brief(error)}") from None
    say(f"Logged {logged} of the {len(runs_by_id)} runs in {root}.")
    if logged:
        say(store.invitation(ALL_RUNS))
    if problems:
        raise AffexpError("\n".join(problems))


def _status_of(folder: Path) -> RunStatus:
    """The folder's status. One that was saved from Python gets its tracking.json now."""
    if (folder / STATUS_FILE).exists():
        return RunStatus.read(folder)
    settings, reason = read_status(folder)
    run_status = RunStatus(run_title(settings), params_of(settings)).begun()
    return run_status.closed("FAILED" if reason else "FINISHED", reason).save(folder)

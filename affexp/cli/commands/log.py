"""Log run folders to MLflow afterwards."""

from pathlib import Path

from affexp.cli.commands.frame import run_command
from affexp.console import say
from affexp.errors import AffexpError
from affexp.report.folder import read_status
from affexp.report.naming import run_title
from affexp.report.outputs import RECORD
from affexp.tracking.entries import params_of
from affexp.tracking.store import Store, brief
from affexp.tracking.ticket import TICKET, Ticket

USAGE = """
python -m affexp.log runs=FOLDER

Logs every run and sweep under FOLDER to MLflow: to MLFLOW_TRACKING_URI, or else to mlflow.db in
the working folder. Use it after the server was away, or for a folder copied from a cluster.
What the store already has is left as it is.
"""


def main() -> None:
    run_command(USAGE, log_folders, required=["runs"])


def log_folders(runs: str) -> None:
    root = Path(runs).expanduser()
    folders = {path.parent for name in (TICKET, RECORD) for path in root.rglob(name)}
    if not folders:
        raise AffexpError(f"There is no run in {root}. Name a folder under multirun/.")
    tickets = {folder: _ticket_of(folder) for folder in sorted(folders)}
    store, logged = Store(), 0
    # Sweeps come first, so that their jobs find them.
    for folder, ticket in sorted(tickets.items(), key=lambda item: not item[1].is_sweep):
        if ticket.ended is None:
            say(f"Left out {folder}: it has not ended.")
            continue
        try:
            logged += store.publish(folder)
        except Exception as error:
            raise AffexpError(f"Cannot log {folder}: {brief(error)}") from None
    say(f"Logged {logged} of the {len(tickets)} runs in {root}.")


def _ticket_of(folder: Path) -> Ticket:
    """A folder that was saved from Python gets its ticket now."""
    if (folder / TICKET).exists():
        return Ticket.read(folder)
    settings, reason = read_status(folder)
    ticket = Ticket(run_title(settings), params_of(settings)).begun()
    return ticket.closed("FAILED" if reason else "FINISHED", reason).save(folder)

"""Log run folders to MLflow afterwards."""

from pathlib import Path

from affexp.cli.command import run_command
from affexp.console import say
from affexp.errors import AffexpError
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
    tickets = {path.parent: Ticket.read(path.parent) for path in sorted(root.rglob(TICKET))}
    if not tickets:
        raise AffexpError(f"There is no run in {root}. Name a folder under multirun/.")
    from affexp.tracking.store import Store, brief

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

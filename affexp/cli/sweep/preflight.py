"""Everything that can be found wrong before the first job starts."""

import os
import shutil

from affexp.api.checks import announce, prepare
from affexp.cli.sweep.backlog import Backlog
from affexp.cli.sweep.job import name_of
from affexp.cli.sweep.plan import Plan, problems_error
from affexp.cli.sweep.schedule import check_folders
from affexp.console import say
from affexp.errors import AffexpError
from affexp.tracking.connection import ui_command
from affexp.tracking.store import Store


def check(plan: Plan) -> None:
    """Raise one AffexpError with every job's problems. No study is kept: each holds a corpus."""
    problems: dict[str, list[str]] = {problem: [] for problem in _cluster_problems(plan)}
    try:
        check_folders(plan)
    except AffexpError as error:
        problems[str(error)] = []
    announced, backlog = set(), Backlog()
    for job in plan.jobs:
        try:
            study = prepare(job.settings)
        except AffexpError as error:
            problems.setdefault(str(error), []).append(name_of(job))
            continue
        backlog.add(study)
        inputs = job.settings.model_dump_json(include={"dataset", "norms"})
        if inputs not in announced:
            announced.add(inputs)
            announce(study)
    # A command that is refused anyway need not create mlflow.db.
    if not problems or os.environ.get("MLFLOW_TRACKING_URI"):
        try:
            if closed := Store().close_abandoned():
                say(f"Marked {closed} runs as KILLED, whose processes are gone.")
            if (command := ui_command()) != "mlflow ui":
                say(f"mlruns/ holds an older MLflow store. The new runs are shown by `{command}`.")
        except AffexpError as error:
            problems[str(error)] = []
    if problems:
        raise problems_error(problems, len(plan.jobs))
    # A cluster's nodes may read in another dtype.
    if plan.launcher != "SlurmLauncher" and (notice := backlog.notice(plan.is_sweep)):
        say(notice)


def _cluster_problems(plan: Plan) -> list[str]:
    if plan.launcher != "SlurmLauncher":
        return []
    problems = []
    if not shutil.which("sbatch"):
        problems.append("hydra/launcher=submitit_slurm needs sbatch: run it on a login node.")
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if not uri or uri.startswith(("sqlite:", "file:", "/", ".")):
        problems.append(
            "Several nodes cannot share an SQLite file safely. Start a server where they can reach "
            'it, with `mlflow server --host "$(hostname)" --allowed-hosts "$(hostname):5000"`, and '
            "set MLFLOW_TRACKING_URI=http://THAT_HOST:5000."
        )
    return problems

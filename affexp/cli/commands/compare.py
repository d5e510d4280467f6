"""The command that rebuilds a sweep's report from any earlier runs."""

from pathlib import Path

from affexp.cli.commands.frame import run_command
from affexp.console import say
from affexp.files import user_path

USAGE = """
usage: python -m affexp.compare runs=FOLDER[,FOLDER...] output=FOLDER

Compare earlier runs, as if they had been one sweep over the settings in which they differ.

  runs     folders of runs or of sweeps, or glob patterns: runs='multirun/2027-*,results/gemma'
  output   the folder for report.html, summary.csv, verdicts.csv, differences.csv and figures/
"""


def main() -> None:
    run_command(USAGE, _compare, required=("runs", "output"))


def _compare(runs: str, output: str) -> None:
    # pandas takes a second to import, and --help does without it.
    from affexp.report.sweep.folder import write_sweep
    from affexp.report.sweep.jobs import find_jobs
    from affexp.report.terminal import print_sweep

    # A folder's own name may hold commas.
    jobs = find_jobs([runs] if Path(runs).exists() else filter(None, runs.split(",")))
    folder = user_path(output)
    print_sweep(write_sweep(jobs, folder))
    say(f"Report: {folder / 'report.html'}")

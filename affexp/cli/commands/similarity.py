"""The command that compares two runs' dissimilarities."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from affexp.cli.commands.frame import run_command
from affexp.cli.commands.output import write_output
from affexp.console import say
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.settings.schema import Draws, Seed

USAGE = """
usage: python -m affexp.similarity first=RUN second=RUN [output=FOLDER permutations=2000 seed=0]

Correlate two runs' dissimilarities on their shared labels, every layer against every layer.

  first, second   the folders of two finished runs: model and model, or model and brain
  output          a folder for similarity.csv, which has a row for each pair of layers
  permutations    how often the labels are shuffled
  seed            of the shuffles
"""
_HEADER = rb'^"first_layer","second_layer","rho","p","p_corrected"\n'


def main() -> None:
    run_command(USAGE, _compare, ("first", "second"), ("output", "permutations", "seed"))


def _compare(
    first: str, second: str, output: str | None = None, permutations: str = "2000", seed: str = "0"
) -> None:
    draws = _integer("permutations", permutations, Draws), _integer("seed", seed, Seed)
    # pandas and SciPy take a second to import, and --help does without them.
    from affexp.analyses.similarity import compare_geometries
    from affexp.report.folder import read_run
    from affexp.report.tables import csv_bytes

    one, other = (read_run(user_path(folder)) for folder in (first, second))
    findings = compare_geometries(one, other, *draws)
    for statement in findings.statements:
        say(statement)
    for name, value in findings.metrics.items():
        print(f"{name:<30}{value:.4g}")
    if output is not None:
        path = user_path(output) / "similarity.csv"
        write_output(path, lambda: csv_bytes(findings.tables["similarity"]), mark=_HEADER)
        say(f"Every pair of layers: {path}")


def _integer(key: str, text: str, allowed: Any) -> int:
    try:
        return TypeAdapter(allowed).validate_json(text)
    except ValidationError as error:
        detail = error.errors()[0]
        reason = "Give a whole number" if detail["type"] == "json_invalid" else detail["msg"]
        raise AffexpError(f"Cannot use {key}={text}. {reason}.") from None

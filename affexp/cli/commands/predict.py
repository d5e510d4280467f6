"""Score unlabelled texts with the predictor of a finished run.

  python -m affexp.predict run=RUN_FOLDER input=texts.csv output=scored.csv

  run=FOLDER               a run's folder, which holds predictor.json or ratings.json
  input=FILE               the texts: CSV, TSV, JSON Lines, JSON, Parquet or xlsx
  output=FILE.csv          gets row, text, emotion, confidence, valence and arousal,
                           and for a run of rated texts, each of its ratings
  text_column=NAME         where the column of texts is not found by its name
  device=auto              or cpu, mps, cuda, cuda:N
  model=FOLDER             the new place of a model folder that has moved
  trust_remote_code=false  true lets the model's own Python code run

Confidence is the probability that the emotion is right, for texts like those of the run.
The run's own texts, and their copies, get the results that they had when they were held out.
Valence and arousal are estimates on the scale of the run's primary norms: by default 1 to 9.
"""

import glob
import json
import re
from contextlib import suppress
from pathlib import Path

from affexp.cli.commands.frame import run_command, truth
from affexp.cli.commands.output import output_path, write_output
from affexp.console import say
from affexp.files import user_path

_EMOTION = '"emotion","confidence","valence","arousal".*'


def main() -> None:
    optional = ("text_column", "device", "model", "trust_remote_code")
    run_command(__doc__, _score_file, ("run", "input", "output"), optional)


def _score_file(
    run: str,
    input: str,
    output: str,
    text_column: str | None = None,
    device: str = "auto",
    model: str | None = None,
    trust_remote_code: str = "false",
) -> None:
    source, target = user_path(input), output_path(output, ".csv")
    trusted = truth("trust_remote_code", trust_remote_code)

    def scored() -> bytes:
        # Imported here, so that --help and a mistyped argument do not wait for torch.
        from affexp.api.predict import predict_emotions
        from affexp.data.unlabelled import read_texts
        from affexp.report.tables import csv_bytes

        found = read_texts(source, text_column)
        for notice in found.notices:
            say(notice)
        table = predict_emotions(
            run, found.texts, model=model, device=device, trust_remote_code=trusted
        )
        table.insert(0, "row", list(found.rows))
        if len(set(found.files)) > 1:
            table.insert(0, "file", list(found.files))
        say(f"Scored {len(table):,} texts.")
        return csv_bytes(table)

    inputs = [source, *map(Path, glob.glob(str(source), recursive=True))]  # noqa: PTH207
    write_output(target, scored, mark=_header(user_path(run)), inputs=inputs)
    say(f"Wrote {target}")


def _header(run: Path) -> bytes:
    """The header of an earlier output: with emotions, or with this run's ratings alone."""
    kinds = [_EMOTION]
    # A card that is missing or damaged is reported when the predictor is read.
    with suppress(OSError, ValueError, LookupError, TypeError):
        names = json.loads((run / "ratings.json").read_bytes())["ratings"]
        kinds.append(",".join(f'"(rating_)?{re.escape(name)}"' for name in names))
    return f'^("file",)?"row","text",({"|".join(kinds)})\n'.encode()

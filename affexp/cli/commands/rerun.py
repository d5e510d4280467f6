"""Repeat a run or a sweep from its folder, and check that the numbers match.

  python -m affexp.rerun run=RUN_FOLDER

  run=FOLDER               the folder of a run or of a sweep, which is only read
  output=FOLDER            a new folder for the repeat; by default reruns/DATE/TIME
  tolerance=0.0001         how far a number may move; as a share of it, if it exceeds 1
  readings=new             cached takes the model's readings from the cache, and checks the rest
  inputs=FOLDER            the new place of the folder from which the run read its files
  model=FOLDER             the new place of a model folder that has moved
  device=DEVICE            auto, cpu, mps, cuda or cuda:N; by default the run's own
  trust_remote_code=false  true lets the model's own code, and the run's own analyses, run

The model's commit and number type are those of the run, and every number is computed anew.
The exit status is 0 if all match, 2 if any differs, and 1 if the run cannot be repeated.
"""

import math
import sys
from datetime import datetime
from pathlib import Path

from affexp.cli.commands.frame import run_command, truth
from affexp.errors import AffexpError
from affexp.files import user_path

DIFFERS = 2


def main() -> None:
    optional = ("output", "tolerance", "readings", "inputs", "model", "device", "trust_remote_code")
    run_command(__doc__, _rerun, ("run",), optional)


def _rerun(
    run: str,
    output: str | None = None,
    tolerance: str = "0.0001",
    readings: str = "new",
    inputs: str | None = None,
    model: str | None = None,
    device: str | None = None,
    trust_remote_code: str = "false",
) -> None:
    original, allowed = _folder("run", run), _tolerance(tolerance)
    target = _target(output, original)
    if readings not in ("new", "cached"):
        raise AffexpError(f"readings={readings} should be new or cached.")
    trusted = truth("trust_remote_code", trust_remote_code)
    if model and user_path(model).is_dir():
        model = str(_folder("model", model))
    found = _folder("inputs", inputs) if inputs else None
    # Imported here, so that --help and a mistyped argument do not wait for torch.
    from affexp.api.repeating import Choices
    from affexp.api.rerun import rerun

    choices = Choices(found, model, device, trusted)
    agreement = rerun(original, target, choices, allowed, reads=readings == "new")
    print(agreement)
    if agreement.differing:
        sys.exit(DIFFERS)


def _folder(key: str, value: str) -> Path:
    folder = user_path(value)
    if not folder.is_dir():
        raise AffexpError(f"{key}={value} is not a folder.")
    return folder.resolve()


def _tolerance(text: str) -> float:
    try:
        tolerance = float(text)
    except ValueError:
        tolerance = math.nan
    if not 0 <= tolerance < 1:
        raise AffexpError(f"tolerance={text} should be a number from 0 to below 1, such as 0.001.")
    return tolerance


def _target(output: str | None, original: Path) -> Path:
    """The folder for the repeat, which holds nothing yet and lies outside the original."""
    if output is None:
        root = original.parent if Path.cwd().is_relative_to(original) else Path.cwd()
        return root / "reruns" / datetime.now().strftime("%Y-%m-%d/%H-%M-%S-%f")
    target = user_path(output).resolve()
    if target.is_relative_to(original):
        raise AffexpError(f"output={output} lies in the run's own folder. Choose one outside it.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise AffexpError(f"output={output} is in use. Choose a new or empty folder.")
    return target

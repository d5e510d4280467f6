"""Commands timed as a user waits for them: in a new process, with its imports."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from affexp.cache import Cache
from affexp.study.shards import KIND
from benchmarks.timing import seconds

PROJECT = Path(__file__).parents[1]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty working folder, whose cache has the user's readings and nothing else."""
    readings = Cache().root / KIND
    readings.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as name:
        Path(name, "cache").mkdir()
        Path(name, "cache", KIND).symlink_to(readings.resolve())
        yield Path(name)


def run_module(folder: Path, *arguments: str, checkout: Path = PROJECT) -> float:
    """The seconds of `python -m ARGUMENTS` in this folder, with its own cache and MLflow store."""
    own = {
        "AFFEXP_CACHE": str(folder / "cache"),
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "PYTHONPATH": str(checkout.resolve()),
    }
    command = [sys.executable, "-m", *arguments]
    taken, done = seconds(
        lambda: subprocess.run(command, cwd=folder, env=os.environ | own, capture_output=True)
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    return taken

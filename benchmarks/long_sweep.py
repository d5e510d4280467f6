"""Do time and memory per job stay flat over a long ablation?

python -m benchmarks.long_sweep [--jobs 120]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from affexp.data.goemotions import SENTIMENT
from benchmarks.timing import print_table

DISTANCES = ("probe", "cosine", "crossnobis")


def write_features(path: Path, classes: int = 12, items: int = 100) -> None:
    draw = np.random.default_rng(0)
    labels = np.array(sorted(SENTIMENT)[:classes])
    gold = np.repeat(np.arange(classes), items)
    vectors = draw.normal(size=(classes, 32))[gold] / 3 + draw.normal(size=(4, len(gold), 32))
    answers = np.where(draw.random(len(gold)) < 0.3, draw.integers(0, classes, len(gold)), gold)
    np.savez(path, features=vectors, labels=labels[gold], predictions=labels[answers])


def measure(folder: Path, seeds: int) -> np.ndarray:
    """Each job's wall and CPU seconds, and the resident MB at its end. Each seed is new work."""
    write_features(folder / "vectors.npz")
    command = [
        *(sys.executable, "-m", "affexp", "-m", "dataset=features", "dataset.path=vectors.npz"),
        *("analysis=geometry", "analysis.min_class_count=20", f"seed=range({seeds})"),
        f"analysis.distance={','.join(DISTANCES)}",
    ]
    environment = os.environ | {"AFFEXP_CACHE": str(folder / "cache"), "MLFLOW_TRACKING_URI": ""}
    marks, lines = [], []
    with psutil.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as sweep:
        for line in sweep.stdout:
            lines.append(line.decode())
            if line.startswith(b"Finished "):
                busy = sum(sweep.cpu_times()[:2])
                marks.append((time.perf_counter(), busy, sweep.memory_info().rss / 1e6))
    if sweep.returncode:
        sys.exit("".join(lines))
    *clocks, memory = np.array(marks).T
    # The first job also pays for imports, and has no end before it to count from.
    return np.column_stack([*np.diff(clocks, prepend=np.nan), memory])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=120, help="at least 9, and a multiple of 3")
    seeds = max(3, parser.parse_args().jobs // len(DISTANCES))
    with tempfile.TemporaryDirectory() as folder:
        jobs = measure(Path(folder), seeds)
    print_table(
        [
            {
                "Jobs": f"{third[0] + 1}–{third[-1] + 1}",
                "Median seconds per job": float(np.nanmedian(jobs[third, 0])),
                "Median CPU seconds": float(np.nanmedian(jobs[third, 1])),
                "Peak resident MB": round(jobs[third, 2].max()),
            }
            for third in np.array_split(np.arange(len(jobs)), 3)
        ]
    )


if __name__ == "__main__":
    main()

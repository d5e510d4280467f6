"""How long each command and Python call takes, on the demo and on all of GoEmotions.

python -m benchmarks.commands [--sizes small large]

The corpora's readings come from the cache, and the model reads them first if they are not there.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib.pyplot as plt

import affexp
from benchmarks.processes import run_module, scratch_folder
from benchmarks.timing import print_table, seconds

# The corpus, and how many new texts are scored.
SIZES = {"small": ("demo", 10), "large": ("goemotions", 1000)}


def commands(dataset: str) -> dict[str, str]:
    """What follows `python -m`, in an order in which each finds what it needs."""
    run = f"affexp dataset={dataset}"
    return {
        "--help": "affexp --help",
        "A first run": f"{run} hydra.run.dir=run",
        "The same again": f"{run} hydra.run.dir=again",
        "A sweep of three distances": (
            f"{run} -m analysis.distance=probe,cosine,crossnobis hydra.sweep.dir=sweep"
        ),
        "affexp.compare of that sweep": "affexp.compare runs=sweep output=compared",
        "affexp.similarity": "affexp.similarity first=run second=sweep/1",
        "affexp.export of the run": "affexp.export run=run output=paper",
        "affexp.export of the sweep": "affexp.export run=sweep output=sweep_paper",
        "affexp.predict": "affexp.predict run=run input=new.txt output=scored.csv",
        "affexp.log": "affexp.log runs=sweep",
        "affexp.cache": "affexp.cache",
    }


def calls(folder: Path, dataset: str, texts: list[str]) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The Python calls, on the run that the commands have made."""
    yield "analyse, cached", lambda: affexp.analyse(dataset=dataset)
    yield "Result.load", lambda: affexp.Result.load(folder / "run")
    result = affexp.Result.load(folder / "run")
    yield ".items", lambda: result.items
    yield ".activations", lambda: result.activations(15)
    yield ".class_means", lambda: result.class_means(15)
    yield ".probe", lambda: result.probe("anger", "joy", 15)
    yield ".figures", result.figures
    plt.close("all")
    yield ".save", lambda: result.save(folder / "saved")
    x, labels = result.activations(15), result.items["label"]
    yield "analyse_features, one layer", lambda: affexp.analyse_features(x, labels)
    yield "predict_emotions", lambda: affexp.predict_emotions(folder / "run", texts)


def new_texts(count: int) -> list[str]:
    """Sentences that neither corpus holds."""
    return [f"On day {day} the letter came, and I could hardly believe it." for day in range(count)]


def measure(dataset: str, count: int) -> dict[str, float]:
    with scratch_folder() as folder:
        (folder / "new.txt").write_text("\n".join(new_texts(count)))
        times = {
            name: run_module(folder, *line.split()) for name, line in commands(dataset).items()
        }
        with patch.dict(os.environ, AFFEXP_CACHE=str(folder / "cache")):
            for name, call in calls(folder, dataset, new_texts(2 * count)[count:]):
                times[name] = seconds(call)[0]
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    times = {size: measure(*SIZES[size]) for size in parser.parse_args().sizes}
    names = next(iter(times.values()))
    print_table([{"seconds": name} | {size: times[size][name] for size in times} for name in names])


if __name__ == "__main__":
    main()

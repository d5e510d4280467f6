"""The default run on all of GoEmotions from cached readings, beside another checkout's.

python -m benchmarks.default_run ../older-affexp [--also analysis.items=correct]
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.processes import PROJECT, run_module, scratch_folder
from benchmarks.timing import REPEATS, alternate, print_table


def first_run(checkout: Path, *overrides: str) -> None:
    with scratch_folder() as folder:
        run_module(folder, "affexp", *overrides, checkout=checkout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout that runs in this environment")
    parser.add_argument("--also", nargs="*", default=[], help="overrides, each timed on its own")
    parser.add_argument("--repeats", type=int, default=REPEATS)
    options = parser.parse_args()
    sides = {
        "the other checkout": partial(first_run, options.other),
        "default": partial(first_run, PROJECT),
    } | {one: partial(first_run, PROJECT, *one.split()) for one in options.also}
    times = [taken for taken, _ in alternate(*sides.values(), repeats=options.repeats)]
    print_table(
        [
            {"run": name, "seconds": taken, "ratio": times[0] / taken}
            for name, taken in zip(sides, times, strict=True)
        ]
    )


if __name__ == "__main__":
    main()

"""Check that CUDA gives the CPU's results, then measure speed and memory on a random Gemma-2-9B.

Exits with 1 on a mismatch. `--device cpu --tiny` tries the command itself without a GPU.
"""

import argparse
import resource
import sys
import time
from collections.abc import Sequence

import torch
from rich.filesize import decimal

from affexp.threads import limit_threads
from benchmarks.gpu.equality import Check, probe_checks, reading_checks
from benchmarks.gpu.speed import probe_speed, reading_speed
from benchmarks.gpu.workload import GEMMA_2_9B, TINY
from benchmarks.timing import print_table


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--tiny", action="store_true", help="a model and data of next to no size")
    options = parser.parse_args(arguments)
    size, device = TINY if options.tiny else GEMMA_2_9B, options.device
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("torch can use no GPU here. To try the command, add --device cpu --tiny.")
    limit_threads()
    start = time.perf_counter()

    # Each table is printed at once, so that a later crash loses nothing.
    checks = _shown(list(reading_checks(size, device)))
    checks += _shown(list(probe_checks(size, device)))
    row, deep_checks = reading_speed(size, device)
    checks += _shown(deep_checks)
    print_table([row])
    print_table(probe_speed(size, device))

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(f"{time.perf_counter() - start:.0f} s, and at most {decimal(peak)} of main memory.")
    if failed := [check.name for check in checks if not check.passed]:
        sys.exit(f"MISMATCH: {'; '.join(failed)}")
    caveat = " No GPU took part, so CUDA is unmeasured." if device == "cpu" else ""
    print(f"All {len(checks)} checks passed.{caveat}")


def _shown(checks: list[Check]) -> list[Check]:
    print_table(
        [
            {
                "check": check.name,
                "largest gap": float(check.gap),
                "limit": check.limit,
                "result": "ok" if check.passed else "MISMATCH",
            }
            for check in checks
        ]
    )
    return checks


if __name__ == "__main__":
    main()

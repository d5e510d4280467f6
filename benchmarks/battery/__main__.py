"""Run impostors and planted effects through affexp's defaults: python -m benchmarks.battery"""

import argparse
import os
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.battery import (
    confidence,
    differences,
    intervals,
    layouts,
    ratings,
    steering,
    vectors,
    words,
)
from benchmarks.battery.case import Case, Rate, rates

CASES = tuple(
    case
    for module in (layouts, words, intervals, confidence, steering, ratings, vectors, differences)
    for case in module.CASES
)


def describe(case: Case, rate: Rate) -> str:
    bound = f"at least {rate.least:.0%}" if rate.least else f"at most {rate.most:.1%}"
    kind = "impostor" if rate.check in case.absent else "planted"
    kind = "coverage" if rate.check in case.covered else kind
    mark = "" if rate.passed else "  FAILED"
    return f"  {kind:<9}{rate.check:<48}{rate.share:>7.1%} of {rate.worlds}, {bound}{mark}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the cases whose name holds one of these")
    parser.add_argument("--worlds", type=int, help="at most this many for each case")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first world")
    options, failed = parser.parse_args(), 0
    chosen = [c for c in CASES if any(name in c.name for name in options.names or [""])]
    if not chosen:
        parser.error(f"the cases are: {'; '.join(case.name for case in CASES)}")
    for case in chosen:
        start, count = time.process_time(), min(case.worlds, options.worlds or case.worlds)
        with TemporaryDirectory() as folder:
            os.environ["AFFEXP_CACHE"] = folder
            found = list(rates(case, range(options.first, options.first + count)))
        note = ", held out" if case.held_out else ""
        print(f"{case.name}{note} ({time.process_time() - start:.0f} s)")
        print("\n".join(describe(case, rate) for rate in found), flush=True)
        failed += sum(not rate.passed for rate in found)
    sys.exit(f"{failed} checks failed." if failed else None)


if __name__ == "__main__":
    main()

"""How often each test fires in four planted worlds: python -m benchmarks.validation"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import binom

from affexp.analyses.geometry.distances import dissimilarities
from affexp.analyses.verdicts import shape
from affexp.cache import Cache
from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.procrustes import alignment_test
from affexp.settings import make_settings
from benchmarks.timing import print_table
from benchmarks.worlds import WORLDS, plant

ALPHA, POWER, CLASSES, PERMUTATIONS = 0.05, 0.8, 20, 399
SMALL, LARGE = (10, 60), (100, 2200)
# Each test's metric, the worlds that lack its effect, and the worlds that have it.
TESTS = {
    "Valence": ("shape/custom/valence_p", ["noise"], ["line", "V", "plane"]),
    "Curvature": ("shape/custom/curvature_p", ["noise", "line", "plane"], ["V"]),
    "Arousal": ("shape/custom/arousal_p", ["noise", "line", "V"], ["plane"]),
    "Held-out valence": ("shape/custom/valence_r_p", ["noise"], ["line", "V", "plane"]),
    "Held-out arousal": ("shape/custom/arousal_r_p", ["noise"], ["plane"]),
}


def firing_rates(world: str, sizes: tuple[int, int], draws: int, paper: bool) -> dict[str, float]:
    """Every other draw has class offsets. The paper's test takes its one 80:20 split."""
    analysis = {"min_class_count": sizes[0], "permutations": PERMUTATIONS}
    settings = make_settings(analysis=analysis, protocol={"cross_validate": False})
    fired: dict[str, list[bool]] = {}
    for index in range(draws):
        draw = np.random.default_rng([list(WORLDS).index(world), *sizes, index])
        with TemporaryDirectory() as folder:
            planted = plant(world, CLASSES, sizes, offsets=index % 2 == 0, draw=draw)
            seeded = settings.model_copy(update={"seed": index})
            study = planted.study(seeded, Cache(Path(folder)), draw)
            metrics = shape.analyse(study).metrics
            p_values = {test: metrics[metric] for test, (metric, _, _) in TESTS.items()}
            if paper:
                maps = classical_mds(dissimilarities(study).values).coordinates[..., :2]
                aligned = alignment_test(maps, planted.ratings, PERMUTATIONS, index)
                p_values["Paper's alignment"] = aligned.p[0].min()
                p_values["The same, corrected"] = aligned.p_corrected[0].min()
        for test, p in p_values.items():
            fired.setdefault(test, []).append(p < ALPHA)
    return {test: float(np.mean(values)) for test, values in fired.items()}


def failures(world: str, rates: dict[str, float], draws: int) -> Iterator[str]:
    """Sampling error is the rate that an exact test stays within 99 times in 100."""
    limit = binom.ppf(0.99, draws, ALPHA) / draws
    for test, (_, absent, present) in TESTS.items():
        rate = rates[test]
        if world in absent and rate > limit:
            yield f"{test} fires in {rate:.1%} of {world} worlds; the limit is {limit:.1%}."
        if world in present and rate < POWER:
            yield f"{test} is found in only {rate:.1%} of {world} worlds."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200, help="for each world and class size")
    draws = parser.parse_args().draws
    rows, failed = [], []
    for sizes in (SMALL, LARGE):
        for world in WORLDS:
            rates = firing_rates(world, sizes, draws, paper=sizes == SMALL)
            failed += failures(world, rates, draws)
            cells = {test: f"{rate:.1%}" for test, rate in rates.items()}
            rows.append({"Class sizes": "{}–{}".format(*sizes), "World": world} | cells)
    print_table(rows)
    sys.exit("\n".join(failed) or None)


if __name__ == "__main__":
    main()

"""How often the 95% intervals hold the true value: python -m benchmarks.coverage"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.distance import pdist

from affexp.analyses.geometry.distances import dissimilarities
from affexp.analyses.verdicts import intervals
from affexp.cache import Cache
from affexp.numerics.geometry.mds import classical_mds, pair_form, square_form
from affexp.numerics.geometry.procrustes import procrustes_r2
from affexp.numerics.inference.ridge import held_out_r
from affexp.settings import make_settings
from benchmarks.timing import print_table
from benchmarks.worlds import World, plant

CLASSES, SIZES = 10, (30, 120)
SCIPY_NAMES = {"cosine": "cosine", "crossnobis": "euclidean"}


def coverage(world: World, distance: str, samples: int) -> dict[str, float]:
    """Over fresh items of one world. Probes have no noise-free value, so theirs is their mean."""
    analysis = {"min_class_count": 10, "distance": distance, "permutations": 19, "bootstrap": 199}
    found, matrices = [], []
    for index in range(samples):
        with TemporaryDirectory() as folder:
            settings = make_settings(seed=index, analysis=analysis)
            study = world.study(settings, Cache(Path(folder)), np.random.default_rng([1, index]))
            found.append(intervals.analyse(study).metrics)
            matrices.append(dissimilarities(study).values)
    true = np.mean(matrices, axis=0)
    if distance in SCIPY_NAMES:
        true = square_form(np.array([pdist(layer, SCIPY_NAMES[distance]) for layer in world.means]))
    embedding = classical_mds(true)
    held_out = held_out_r(world.means @ world.means.mT, world.ratings).max(axis=0)
    truths = {
        "alignment/custom/best_r2": procrustes_r2(
            embedding.coordinates[..., :2], world.ratings
        ).max(),
        "shape/custom/valence_r": held_out[0],
        "shape/custom/arousal_r": held_out[1],
    }
    if distance == "probe":
        truths["probe/peak_accuracy"] = pair_form(true).mean(axis=1).max()
    return {
        name: float(np.mean([one[f"{name}_low"] <= truth <= one[f"{name}_high"] for one in found]))
        for name, truth in truths.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100, help="for each row")
    samples, rows = parser.parse_args().samples, []
    for name in ("noise", "plane"):
        world = plant(name, CLASSES, SIZES, offsets=True, draw=np.random.default_rng(0))
        for distance in ("probe", *SCIPY_NAMES):
            covered = coverage(world, distance, samples)
            cells = {metric.split("/")[-1]: f"{share:.0%}" for metric, share in covered.items()}
            rows.append({"World": name, "Distance": distance} | cells)
    print_table(rows)


if __name__ == "__main__":
    main()

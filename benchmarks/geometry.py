"""The geometry's tests, beside plain SciPy and scikit-learn loops: python -m benchmarks.geometry

Both sides start from the same dissimilarities in memory, and run in one process.
"""

import argparse
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtr

from affexp.numerics.geometry.isomap import best_isomap
from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.procrustes import alignment_test
from affexp.numerics.geometry.spectrum import eigengap_test
from affexp.numerics.geometry.trustworthiness import embedding_trust
from benchmarks import plain_geometry as plain
from benchmarks.timing import print_table, seconds

GAPS, RANKS, NEIGHBORS = 3, 8, 5
# The sides draw their own shuffles, so p-values may differ by this many standard errors.
ALLOWED_ERRORS = 5


def synthetic(layers: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Saturating distances without ties, in which the ratings' plane grows with depth."""
    draw = np.random.default_rng(0)
    ratings = draw.normal(size=(classes, 2))
    means = [
        np.c_[strength * ratings, 0.5 * draw.normal(size=(classes, 12))]
        for strength in np.linspace(0, 1, layers)
    ]
    return np.array([squareform(ndtr(pdist(points) / 2)) for points in means]), ratings


def alignments(distances: np.ndarray, ratings: np.ndarray, permutations: int) -> np.ndarray:
    test = alignment_test(classical_mds(distances).coordinates[..., :2], ratings, permutations, 0)
    return np.array([test.observed.T, test.p.T])


def isomaps(distances: np.ndarray) -> np.ndarray:
    """For each layer: k, then the trustworthiness of Isomap and of MDS at each rank."""
    rows = []
    for layer in distances:
        found = best_isomap(layer, range(2, len(layer) - 1), NEIGHBORS)
        trust = [
            embedding_trust(layer, embedding, rank, NEIGHBORS)
            for embedding in (found.embedding, classical_mds(layer))
            for rank in range(1, RANKS + 1)
        ]
        rows.append([found.k, *trust])
    return np.array(rows)


def agreement(theirs: np.ndarray, ours: np.ndarray) -> dict[str, float]:
    np.testing.assert_allclose(ours, theirs, atol=1e-8)
    return {"largest gap in a statistic": np.abs(ours - theirs).max()}


def tested_agreement(theirs: np.ndarray, ours: np.ndarray, permutations: int) -> dict[str, float]:
    """Of [statistics, p-values] on each side."""
    pooled, gaps = (theirs[1] + ours[1]) / 2, np.abs(theirs[1] - ours[1])
    errors = np.sqrt(2 * pooled * (1 - pooled) / permutations)
    np.testing.assert_array_less(gaps, ALLOWED_ERRORS * errors + 1 / permutations)
    return agreement(theirs[0], ours[0]) | {"largest gap in p": gaps.max()}


def compare(layers: int, classes: int, permutations: int) -> list[dict[str, Any]]:
    distances, ratings = synthetic(layers, classes)
    tests = {
        "alignment": (
            lambda: np.stack([plain.alignment(d, ratings, permutations) for d in distances], 1),
            lambda: alignments(distances, ratings, permutations),
            lambda *sides: tested_agreement(*sides, permutations),
        ),
        "eigengaps": (
            lambda: np.stack([plain.eigengaps(d, permutations, 0, GAPS) for d in distances], 1),
            lambda: np.array(eigengap_test(distances, GAPS, permutations, 0)),
            lambda *sides: tested_agreement(*sides, permutations),
        ),
        "Isomap and trustworthiness": (
            lambda: np.array([np.r_[plain.isomap(d, "auto", RANKS, NEIGHBORS)] for d in distances]),
            lambda: isomaps(distances),
            agreement,
        ),
    }
    rows, totals = [], np.zeros(2)
    for name, (baseline, fast, check) in tests.items():
        (plain_seconds, theirs), (our_seconds, ours) = seconds(baseline), seconds(fast)
        rows.append(_row(name, plain_seconds, our_seconds) | check(theirs, ours))
        totals += plain_seconds, our_seconds
    return [*rows, _row("total", *totals)]


def _row(name: str, plain_seconds: float, our_seconds: float) -> dict[str, Any]:
    ratio = plain_seconds / our_seconds
    return {"test": name, "plain (s)": plain_seconds, "affexp (s)": our_seconds, "ratio": ratio}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=42)
    parser.add_argument("--classes", type=int, default=20)
    parser.add_argument("--permutations", type=int, default=2000)
    print_table(compare(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()

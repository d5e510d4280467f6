"""The dimensions of a layout of class means, from products of disjoint folds, which noise cannot
inflate. NaN marks what is undefined."""

from itertools import combinations

import numpy as np
from scipy.special import stdtr

from affexp.numerics.geometry.isomap import geodesics
from affexp.numerics.geometry.mds import pair_form
from affexp.numerics.geometry.means import FoldMeans

MIN_FOLDS, _MOST_FOLDS = 4, 6
# Signal's least share of the Gram matrix's sum of squares, for its shape to mean anything.
LEAST_RELIABILITY = 0.5
LEAST_NEIGHBORS = 4


def fold_products(means: FoldMeans) -> dict[tuple[int, int], np.ndarray]:
    """The symmetric product of the means of every two folds. Many folds are merged into fewer."""
    parts = np.array_split(means.normalised(), min(len(means.means), _MOST_FOLDS))
    folds = [part.mean(axis=0) for part in parts]
    products = {(a, b): folds[a] @ folds[b].T for a, b in combinations(range(len(folds)), 2)}
    return {pair: (product + product.T) / 2 for pair, product in products.items()}


def spread_p(products: dict[tuple[int, int], np.ndarray]) -> float:
    """The p-value of any spread between the classes. Under noise, the traces are uncorrelated."""
    traces = np.array([np.trace(product) for product in products.values()])
    return _t_test(traces.mean(), traces.var(ddof=1) / len(traces), len(traces) - 1)


def dimensions(products: dict[tuple[int, int], np.ndarray]) -> float:
    """tr(Ka) tr(Kb) / tr(Ka Kb), each part averaged over all Ka and Kb that share no fold.

    That estimates the participation ratio of the noise-free means. NaN where they are unreliable.
    """
    disjoint = [(products[a], products[b]) for a, b in combinations(products, 2) if not {*a} & {*b}]
    squares = np.mean([np.vdot(first, second) for first, second in disjoint])
    if not squares > LEAST_RELIABILITY * np.square(np.mean([*products.values()], axis=0)).sum():
        return np.nan
    ratio = np.mean([np.trace(first) * np.trace(second) for first, second in disjoint]) / squares
    return float(np.clip(ratio, 1, len(disjoint[0][0]) - 1))


def held_out_gap_p(means: FoldMeans) -> float:
    """The p-value of λ₁ > λ₂, with the axes found in some folds and measured in the others."""
    first, second = np.array_split(np.arange(len(means.means))[::-1], 2)
    found, tested = means.within(second), means.within(first)
    axes = np.linalg.eigh(found.gram())[1][:, :-3:-1]
    contrast = axes * [1, -1] @ axes.T
    # How the gap moves with each class's mean, and so with the noise that its folds show.
    slopes = 2 * contrast @ tested.normalised().mean(axis=0)
    halves = [(half.means - half.means.mean(axis=0)) / half.scale for half in (found, tested)]
    freedom = len(means.means) - 2
    moves = np.einsum("fcd,cd->fc", np.concatenate(halves), slopes)
    variances = np.square(moves).sum(axis=0) / freedom / len(first)
    # Satterthwaite's degrees of freedom, since a few classes may hold most of the variance.
    effective = freedom * variances.sum() ** 2 / (np.square(variances).sum() or 1)
    return _t_test(np.vdot(contrast, tested.gram()), variances.sum(), effective)


def detour(distances: np.ndarray) -> float:
    """The 90th percentile of geodesic over direct distance, which is 1 for a straight line.

    The graph is the sparsest connected one with at least LEAST_NEIGHBORS neighbours.
    """
    for neighbors in range(LEAST_NEIGHBORS, len(distances)):
        if np.isfinite(paths := pair_form(geodesics(distances, [neighbors])[0])).all():
            direct = pair_form(distances)
            apart = direct > 0
            return float(np.percentile(paths[apart] / direct[apart], 90)) if apart.any() else np.nan
    return np.nan


def _t_test(value: float, variance: float, freedom: float) -> float:
    """Student's upper tail. Without any variance there is no test."""
    return float(stdtr(freedom, -value / np.sqrt(variance))) if variance > 0 else 1.0

"""L2 logistic regression between many pairs of classes, on every fold, in one solve.

The objective is scikit-learn's: C x the summed log-loss + |w|^2 / 2, with a free intercept.
Rows are centred and rotated in float64, which leaves the optimum where it is, and takes out the
large means and dominant directions that would defeat float32 and a diagonal preconditioner.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from affexp.numerics.logistic_design import TILE_ROWS, ClassBlock, Design
from affexp.numerics.logistic_solver import minimize

_AXES = 128
_AXES_SAMPLE = 2048

Sample = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class PairFits:
    """`x @ weights + intercepts` is the log-odds of a pair's second class.

    `weights` is pairs x folds x width; `intercepts`, `lengths` (of the weights on the scaled
    features) and `converged` are pairs x folds. `log_odds[pair]` is folds x the pair's items.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    lengths: np.ndarray
    converged: np.ndarray
    log_odds: list[np.ndarray]


def fit_pairs(
    x: np.ndarray,
    scale: np.ndarray,
    labels: np.ndarray,
    samples: Sequence[Sample],
    training: np.ndarray,
    c: float,
    device: torch.device,
) -> PairFits:
    """Fit `x / scale` (items x width) for each sample and each row of `training` (folds x items).

    A sample is the items of a first and of a second class of `labels`, and each fit uses those of
    them that its row of `training` marks.
    """
    folds, width = len(training), x.shape[1]
    sides = [items for sample in samples for items in sample]
    uses = np.bincount(np.concatenate(sides), minlength=len(x))
    by_use = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
    by_size = np.argsort([-len(items) for items in sides], kind="stable")
    side_labels = labels[[items[0] for items in sides]]
    classes = [
        (by_use[labels[by_use] == label], by_size[side_labels[by_size] == label])
        for label in np.unique(side_labels)
    ]
    reflectors = _principal_rotation(x[by_use[:: -(-len(by_use) // _AXES_SAMPLE)]] / scale)

    place = np.empty(len(x), int)
    class_means = torch.empty(len(sides), 1, width, dtype=torch.float64)
    sums = torch.empty(len(sides), folds, width)
    counts = torch.empty(len(sides), folds, 1)
    parts = []
    for items, own in classes:
        place[items] = np.arange(len(items))
        rows, class_means[own] = _centred_rows(x[items], scale, reflectors)
        signs = np.zeros((len(own), folds, len(rows)), np.int8)
        for index, side in enumerate(own):
            signs[index][:, place[sides[side]]] = training[:, sides[side]] * (1 if side % 2 else -1)
        used = torch.from_numpy(signs != 0).float()
        sums[own], counts[own] = used @ rows[:, :-1], used.sum(2, keepdim=True)
        parts.append((rows, torch.from_numpy(signs).flatten(0, 1)))

    # Each problem is centred on the mean of its own training rows.
    gaps = (class_means[1::2] - class_means[::2]).float()
    centres = (sums[::2] + sums[1::2] + counts[1::2] * gaps) / (counts[::2] + counts[1::2])
    shifts = torch.stack([-centres, gaps - centres], dim=1).flatten(0, 1)
    blocks = [
        ClassBlock(
            rows.to(device),
            torch.from_numpy(own[:, None] // 2 * folds + np.arange(folds)).flatten().to(device),
            torch.nn.functional.pad(shifts[own].flatten(0, 1), (0, 1)).to(device),
            signs.to(device),
        )
        for (_, own), (rows, signs) in zip(classes, parts, strict=True)
    ]
    solution, converged = minimize(Design(blocks, len(samples) * folds), c)

    log_odds = {}
    for (_, own), block in zip(classes, blocks, strict=True):
        values = block.log_odds(solution).unflatten(0, (-1, folds)).cpu().numpy()
        log_odds |= {side: values[index][:, place[sides[side]]] for index, side in enumerate(own)}
    fitted = solution.cpu().double().unflatten(0, (-1, folds))
    turned = fitted[..., :-1]
    weights = torch.ormqr(*reflectors, turned.flatten(0, 1), left=False, transpose=True)
    return PairFits(
        weights=weights.reshape(turned.shape).numpy() / scale,
        intercepts=(fitted[..., -1] - (turned * (class_means[::2] + centres)).sum(2)).numpy(),
        lengths=turned.norm(dim=2).numpy(),
        converged=converged.reshape(-1, folds).cpu().numpy(),
        log_odds=[
            np.hstack([log_odds[side], log_odds[side + 1]]) for side in range(0, len(sides), 2)
        ],
    )


def _principal_rotation(sample: np.ndarray) -> tuple[Tensor, Tensor]:
    """Householder reflectors that turn the leading principal axes into the first coordinates."""
    centred = torch.from_numpy(sample - sample.mean(axis=0))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        axes = torch.svd_lowrank(centred, q=min(_AXES, *centred.shape), niter=1)[2]
    return torch.geqrf(axes)


def _centred_rows(
    x: np.ndarray, scale: np.ndarray, reflectors: tuple[Tensor, Tensor]
) -> tuple[Tensor, Tensor]:
    """A class's rotated rows about their mean, with a column of ones and whole tiles; that mean."""
    mean = x.mean(axis=0, dtype=np.float64)
    stacked = np.vstack([x, mean])
    stacked[:-1] -= mean
    stacked /= scale
    turned = torch.ormqr(*reflectors, torch.from_numpy(stacked).T, transpose=True).T
    rows = torch.ones(len(x) + -len(x) % TILE_ROWS, x.shape[1] + 1)
    rows[: len(x), :-1] = turned[:-1]
    return rows, turned[-1]

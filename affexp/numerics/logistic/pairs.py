"""L2 logistic regression between many pairs of classes, on every fold, in one solve.

The objective is scikit-learn's: C x the summed log-loss + |w|^2 / 2, with a free intercept. A
problem is one pair on one fold, and a side is one class's part of a pair: pair p has sides 2p and
2p + 1. Offsets are taken out in float64, so that the solver can work in float32 on any device.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from affexp.numerics.logistic.basis import Basis
from affexp.numerics.logistic.design import TILE_ROWS, ClassBlock, Design
from affexp.numerics.logistic.solver import minimize

_CHUNK_ROWS = 256
_ORIGIN_ROWS = 31
_OUTLIER_RATIO = 10


@dataclass(frozen=True, eq=False)
class PairFits:
    """`x @ weights + intercepts` is the log-odds of a pair's second class.

    `weights` is pairs x folds x width; `intercepts`, `lengths` (of the weights on the scaled
    features) and `failed` are pairs x folds. `log_odds[pair]` is folds x the pair's items. Where
    any fit has failed, the others are unfinished.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    lengths: np.ndarray
    failed: np.ndarray
    log_odds: list[np.ndarray]


def fit_pairs(
    x: np.ndarray,
    scale: np.ndarray,
    members: Sequence[np.ndarray],
    samples: Sequence[tuple[np.ndarray, np.ndarray]],
    training: np.ndarray,
    c: float,
    device: torch.device,
) -> PairFits:
    """Fit `x / scale` (items x width) for each sample and each row of `training` (folds x items).

    `members` holds each class's items. A sample is some items of a first class and some of a
    second, and each fit uses those of them that its row of `training` marks.
    """
    folds = len(training)
    sides = [items for sample in samples for items in sample]
    classes = _classes(sides, members, len(x))
    basis = Basis.of(
        x,
        np.concatenate([items for items, _ in classes]),
        scale,
        sum(map(len, sides)) // len(samples),
    )
    places = np.empty(len(x), int)
    origins = torch.empty(len(sides), 1, x.shape[1], dtype=torch.float64)
    sums, counts = torch.empty(len(sides), folds, x.shape[1]), torch.empty(len(sides), folds, 1)
    tables = []
    for items, own in classes:
        places[items] = np.arange(len(items))
        origins[own], rows, typical = _centred_rows(x, items, basis)
        signs = np.zeros((len(own), folds, len(rows)), np.int8)
        for table, side in zip(signs, own, strict=True):
            table[:, places[sides[side]]] = training[:, sides[side]] * (1 if side % 2 else -1)
        used = (torch.from_numpy(signs != 0) & typical).float()
        sums[own], counts[own] = used @ rows[:, :-1], used.sum(2, keepdim=True)
        tables.append((own, rows, typical, torch.from_numpy(signs)))

    # A problem is centred on its typical training rows, counting from its first class's origin.
    gaps = (origins[1::2] - origins[::2]).float()
    centres = sums[::2] + sums[1::2] + counts[1::2] * gaps
    centres /= (counts[::2] + counts[1::2]).clamp_min(1)
    shifts = torch.stack([-centres, gaps - centres], dim=1).flatten(0, 1)
    problems = torch.arange(len(samples) * folds).view(-1, folds)
    blocks = [
        ClassBlock(
            rows.to(device),
            typical.to(device),
            problems[own // 2].flatten().to(device),
            torch.nn.functional.pad(shifts[own].flatten(0, 1), (0, 1)).to(device),
            signs.flatten(0, 1).to(device),
        )
        for own, rows, typical, signs in tables
    ]
    solution, failed = minimize(Design(blocks, problems.numel()), c)

    odds: dict[int, np.ndarray] = {}
    for (_, own), block in zip(classes, blocks, strict=True):
        values = block.log_odds(solution).unflatten(0, (-1, folds)).cpu().numpy()
        odds |= {side: values[index][:, places[sides[side]]] for index, side in enumerate(own)}
    fitted = solution.cpu().double().unflatten(0, (-1, folds))
    weights, intercepts = fitted[..., :-1], fitted[..., -1]
    return PairFits(
        weights=basis.plain_weights(weights),
        intercepts=(intercepts - torch.linalg.vecdot(weights, origins[::2] + centres)).numpy(),
        lengths=weights.norm(dim=2).numpy(),
        failed=failed.view(-1, folds).cpu().numpy(),
        log_odds=[np.hstack([odds[side], odds[side + 1]]) for side in range(0, len(sides), 2)],
    )


def _classes(
    sides: list[np.ndarray], members: Sequence[np.ndarray], item_count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each class's items, the most used first, and its sides, the largest first."""
    labels = np.empty(item_count, int)
    for label, items in enumerate(members):
        labels[items] = label
    uses = np.bincount(np.concatenate(sides))
    by_use = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
    by_size = np.argsort([-len(items) for items in sides], kind="stable")
    side_labels = labels[[items[0] for items in sides]]
    return [
        (by_use[labels[by_use] == label], by_size[side_labels[by_size] == label])
        for label in np.unique(side_labels)
    ]


def _centred_rows(x: np.ndarray, items: np.ndarray, basis: Basis) -> tuple[Tensor, Tensor, Tensor]:
    """A class's origin, its coordinates about that, and the mask of those that are no outliers.

    The rows gain a column of ones, and are padded to whole tiles.
    """
    first = np.sort(x[items[:_ORIGIN_ROWS]], axis=0)
    origin, count = first[None, len(first) // 2], len(items)
    rows = torch.empty(count + -count % TILE_ROWS, x.shape[1] + 1)
    rows[count:], rows[:, -1] = 0, 1
    for start in range(0, count, _CHUNK_ROWS):
        chunk = x[items[start : start + _CHUNK_ROWS]]
        rows[start : start + len(chunk), :-1] = basis.about(origin, chunk)
    norms = rows[:, :-1].norm(dim=1)
    typical = norms <= _OUTLIER_RATIO * norms[:count].quantile(0.9, interpolation="lower")
    return basis.coordinates(origin), rows, typical

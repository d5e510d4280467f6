"""Procrustes fits in the plane: one rotation or reflection and one scale, in closed form."""

from dataclasses import dataclass

import numpy as np

from affexp.numerics.arrays import ROUNDING, batches
from affexp.numerics.inference.permutation import corrected_p, p_value, shuffles


@dataclass(frozen=True, eq=False)
class AlignmentTest:
    """How well some maps fit a target, with permutation p-values.

    Each field is 3 x maps: the fit's R², then Pearson r on the target's first and second axis.
    NaN marks what is undefined: all three where the points coincide, and r on a flat axis.
    """

    observed: np.ndarray
    p: np.ndarray
    p_corrected: np.ndarray


def procrustes_r2(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """1 − ‖aXR − Y‖² / ‖Y‖² of the fit of `points[..., n, 2]` to `target[n, 2]`, both centred."""
    points, target = _unit(points), _unit(target)
    return _best_turn(np.einsum("...ni,...nj->ij...", points, target))[0] ** 2


def procrustes_turn(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The orthogonal R of `procrustes_r2`, [..., 2, 2]; the identity where all fits are alike."""
    _, turn = _best_turn(np.einsum("...ni,...nj->ij...", _unit(points), _unit(target)))
    turn = np.moveaxis(turn, (0, 1), (-2, -1))
    return np.where(np.isnan(turn), np.eye(2), turn)


def alignment_test(
    maps: np.ndarray, target: np.ndarray, permutations: int, seed: int
) -> AlignmentTest:
    """Refit each of `maps[L, n, 2]` to the same shuffles of the rows of `target[n, 2]`."""
    maps, target = _unit(maps), _unit(target)
    # Rows go in an order that their values decide, so that the draws ignore their names.
    order = np.lexsort((np.nansum(maps**2, axis=(0, 2)), *target.T))
    maps, target = maps[:, order], target[order]
    draw, size = np.random.default_rng(seed), len(target)
    observed = _scores(maps, target, np.arange(size)[None])[..., 0]
    null = np.concatenate(
        [
            _scores(maps, target, shuffles(size, batch.stop - batch.start, draw))
            for batch in batches(permutations, len(maps) + size, budget=2**15)
        ],
        axis=-1,
    )
    corrected = [corrected_p(*statistic) for statistic in zip(observed, null, strict=True)]
    return AlignmentTest(observed, p_value(observed, null), np.array(corrected))


def _scores(maps: np.ndarray, target: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """R² and both axes' r, 3 x maps x orders."""
    cross = maps.transpose(2, 0, 1)[:, None] @ target.T[:, orders.T]
    fit, turn = _best_turn(cross)
    (xx, xy), (_, yy) = np.einsum("lni,lnj->ijl", maps, maps)[..., None]
    spread = xx * turn[0] ** 2 + 2 * xy * turn[0] * turn[1] + yy * turn[1] ** 2
    spread[spread < ROUNDING**1.5] = np.nan
    r = (turn * cross).sum(axis=0) / np.sqrt(spread * (target**2).sum(axis=0)[:, None, None])
    return np.concatenate([fit[None] ** 2, r])


def _best_turn(cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest trace of Rᵀ `cross[2, 2, ...]` among orthogonal R, and that R, [2, 2, ...]."""
    (a, b), (c, d) = cross
    handedness = np.where(a * d < b * c, -1.0, 1.0)
    cosine, sine = a + handedness * d, c - handedness * b
    fit = np.sqrt(cosine**2 + sine**2)
    with np.errstate(invalid="ignore"):
        cosine, sine = cosine / fit, sine / fit
    return fit, np.array([[cosine, -handedness * sine], [sine, handedness * cosine]])


def _unit(points: np.ndarray) -> np.ndarray:
    """Centred and scaled to norm 1; NaN where the points coincide."""
    centred = points - points.mean(axis=-2, keepdims=True, dtype=float)
    norm, uncentred = (np.linalg.norm(x, axis=(-2, -1), keepdims=True) for x in (centred, points))
    return centred / np.where(norm > ROUNDING * uncentred, norm, np.nan)

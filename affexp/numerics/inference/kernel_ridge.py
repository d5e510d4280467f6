"""Leave-one-out kernel ridge in closed form, with the penalty chosen in an inner leave-one-out."""

import numpy as np
from scipy.linalg import null_space

from affexp.numerics.arrays import ROUNDING

# As multiples of the Gram matrix's mean eigenvalue.
PENALTIES = (0.01, 0.1, 1.0, 10.0)


def held_out_predictions(
    grams: np.ndarray, targets: np.ndarray, covariates: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Predict each entry of `targets[n, T]` from the other rows, for `grams[..., n, n]`.

    Returns the predictions, [..., n, T], and the targets, both as departures from what a constant
    and `covariates[n, q]` predict from the other rows. That baseline falls as the held-out value
    rises, and would pull a correlation toward −1. Negative eigenvalues are dropped.
    """
    design = np.column_stack([np.ones(len(targets)), *([] if covariates is None else covariates.T)])
    contrasts = null_space(design.T)
    baseline = contrasts @ contrasts.T
    departures = baseline @ targets / np.diagonal(baseline)[:, None]
    values, vectors = np.linalg.eigh(contrasts.T @ grams @ contrasts)
    values, vectors = values.clip(0), contrasts @ vectors
    values /= values.mean(axis=-1, keepdims=True).clip(np.finfo(float).tiny)
    fits = (
        _leave_one_out(vectors / (values + penalty)[..., None, :] @ vectors.mT, targets)
        for penalty in PENALTIES
    )
    residuals, least = next(fits)
    for other, error in fits:
        np.copyto(residuals, other, where=error < least)
        np.minimum(least, error, out=least)
    return departures - residuals, departures


def held_out_r(
    grams: np.ndarray, targets: np.ndarray, covariates: np.ndarray | None = None
) -> np.ndarray:
    """Pearson r of `held_out_predictions` with their target, [..., T]; NaN if they do not vary."""
    predictions, departures = held_out_predictions(grams, targets, covariates)
    predictions -= predictions.mean(axis=-2, keepdims=True)
    spread = np.sqrt(np.einsum("...nt,...nt->...t", predictions, predictions))
    length = np.linalg.norm(departures - departures.mean(axis=0), axis=0)
    covariance = np.einsum("...nt,nt->...t", predictions, departures)
    return covariance / np.where(spread > ROUNDING * length, spread * length, np.nan)


def _leave_one_out(inverse: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's residual, and the leave-one-out squared error of the others once it is gone.

    `inverse` is (K + penalty)⁻¹ on the centred vectors. Dropping a row takes its Schur complement.
    """
    diagonal = np.diagonal(inverse, axis1=-2, axis2=-1)[..., None]
    others = 1 - np.eye(len(targets))
    weights = others / (diagonal.mT - others * inverse**2 / diagonal) ** 2
    duals = inverse @ targets
    residuals = duals / diagonal
    error = residuals * (weights * inverse**2).sum(axis=-1, keepdims=True)
    error -= 2 * weights * inverse @ duals
    error *= residuals
    error += weights @ duals**2
    return residuals, error

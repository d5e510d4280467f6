"""Does a frozen readout point the right way in new data, more than one of its kind would?

In a second corpus whose labels lie along directions of its own, any readout is above or below
chance by a real amount, which no interval over texts can call noise. So the readout is compared
with copies of itself in which each principal axis of the source's noise has a random sign. A copy
weighs every axis as the readout does, and its targets are as alike as the readout's.
"""

import numpy as np

from affexp.numerics.arrays import batches
from affexp.numerics.inference.permutation import p_value
from affexp.numerics.scaling import standardizer

# The noise's axes come from at most this many items.
_SAMPLE = 1000


def agreement_p(
    source: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    second: np.ndarray,
    truth: np.ndarray,
    draws: int,
    seed: int,
) -> float:
    """The rank p of the summed correlations of `second @ weights.T` with `truth`.

    Args:
        source: The items x width that the readout was fitted on.
        targets: What it was fitted to, items x any targets.
        weights: The readout, T x width.
        second: The new items x width.
        truth: Their items x T.
        draws: The number of copies.
        seed: Draws the copies.
    """
    draw = np.random.default_rng(seed)
    scale = standardizer(source)[1]
    some = draw.permutation(len(source))[:_SAMPLE]
    design = np.column_stack([np.ones(len(some)), targets[some]])
    noise = source[some] / scale
    noise -= design @ np.linalg.lstsq(design, noise)[0]
    axes = np.linalg.svd(noise, full_matrices=False)[2]

    wanted = ((truth - truth.mean(axis=0)) / truth.std(axis=0)).astype(np.float32)
    covariances = (wanted.T @ second - np.outer(wanted.sum(axis=0), second.mean(axis=0))) / scale
    spread = (second @ weights.T.astype(np.float32)).std(axis=0)
    readout = weights * scale / np.where(spread > 0, spread, np.inf)[:, None]
    along = readout @ axes.T
    # What the axes do not span is split by the vectors' own coordinates.
    parts = along * (covariances @ axes.T), (readout - along @ axes) * covariances
    terms = np.hstack(parts).sum(axis=0)
    null = [
        draw.choice([-1.0, 1.0], (part.stop - part.start, len(terms))) @ terms
        for part in batches(draws, len(terms))
    ]
    return float(p_value(terms.sum(), np.concatenate(null)))

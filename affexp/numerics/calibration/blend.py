"""Several layers and the label scores as one input for a readout."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

# The input's label scores have this spread, against 1 for the vectors, and so are shrunk less.
SCORE_WEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class Blend:
    """Joins several layers and the label scores into the readout's input.

    The standardised layers of a band are summed and brought to one length, since a short text's
    mean is long. `centres` and `scales` are layers x width, and `bands` numbers each layer's band.
    """

    bands: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    score_centre: np.ndarray
    score_scale: np.ndarray

    def apply(self, layers: Iterable[np.ndarray], scores: np.ndarray) -> np.ndarray:
        """The readout's input, with a row for each item.

        `layers` yields items x width arrays, one at a time; `scores` may have no columns.
        """
        width, count = self.centres.shape[1], self.bands.max() + 1
        x = np.zeros((len(scores), count * width + scores.shape[1]), np.float32)
        *sums, tail = np.split(x, width * np.arange(1, count + 1), axis=1)
        for vectors, band, centre, scale in zip(
            layers, self.bands, self.centres, self.scales, strict=True
        ):
            sums[band] += (vectors - centre) / scale
        for total in sums:
            spread = np.sqrt(np.einsum("ij,ij->i", total, total) / width)
            total /= np.where(spread > 0, spread, 1)[:, None]
        tail[:] = SCORE_WEIGHT * (scores - self.score_centre) / self.score_scale
        return x

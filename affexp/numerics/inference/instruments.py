"""Take out a quantity that is itself measured with error, through a second measure of it."""

import numpy as np


def without_common(
    first: np.ndarray, second: np.ndarray, of_first: np.ndarray, of_second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`first` less its share of `of_first`, and `second` less its share of `of_second`.

    Those two, items x q each, measure the same q quantities with independent errors. Each is the
    other's instrument, so no part of the quantities is left, where least squares would leave some.
    The residuals are uncorrelated if `first` and `second` have nothing else in common.
    """
    first, second, of_first, of_second = (
        values - values.mean(axis=0) for values in (first, second, of_first, of_second)
    )
    inverse = np.linalg.pinv(of_second.T @ of_first)
    return (
        first - of_first @ (inverse @ (of_second.T @ first)),
        second - of_second @ (inverse.T @ (of_first.T @ second)),
    )

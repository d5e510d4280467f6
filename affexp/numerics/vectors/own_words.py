"""Does each direction raise its own word? `shifts` is directions x words, in log-probability."""

import numpy as np

from affexp.numerics.inference.permutation import p_value, shuffles


def word_ranks(shifts: np.ndarray) -> np.ndarray:
    """Each word's place among the words that a direction raises, from 1. Ties take the worst."""
    return (shifts[:, None, :] >= shifts[:, :, None]).sum(axis=2)


def specific(shifts: np.ndarray) -> np.ndarray:
    """The shifts less what a direction does to all words, and what all directions do to a word."""
    rows = shifts - shifts.mean(axis=1, keepdims=True)
    return rows - rows.mean(axis=0)


def own_shift(shifts: np.ndarray) -> float:
    """How much more a direction raises its own word than the others, on average."""
    count = len(shifts)
    return float(np.trace(specific(shifts)) / (count - 1))


def own_word_p(shifts: np.ndarray, random: np.ndarray, draws: int, seed: int) -> float:
    """The rank p of `own_shift` under two nulls; the larger counts.

    In one, each word gets one of the `random` directions. In the other, the fitted directions are
    dealt to the words at random, since any direction that the activations vary in may do more
    than a random one.
    """
    draw, words = np.random.default_rng(seed), np.arange(len(shifts))
    # Centring shrinks the entries of a matrix with few rows.
    own, others = (specific(one) * np.sqrt(len(one) / (len(one) - 1)) for one in (shifts, random))
    nulls = (
        others[draw.integers(len(random), size=(draws, len(words))), words],
        own[shuffles(len(words), draws, draw), words],
    )
    return float(max(p_value(np.diagonal(own).mean(), null.mean(axis=1)) for null in nulls))


def each_word_p(shifts: np.ndarray, random: np.ndarray) -> np.ndarray:
    """For each direction, the rank p of its own word's lead among the random directions' leads."""
    own, others = (one - one.mean(axis=1, keepdims=True) for one in (shifts, random))
    return p_value(np.diagonal(own), others.T)

"""The folds that every split of a study shares."""

import numpy as np

from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.balancing import balanced_folds

# How a run's provenance names the folds of a user's groups, which a loaded run deals again.
BALANCED = "balanced"


def folds_and_order(readings: Activations, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Every item's fold, and the seeded order of all items from which classes are sampled."""
    draw = np.random.default_rng(settings.seed)
    # A corpus without labels is dealt as one class.
    gold = readings.gold.clip(0)
    stratum = 2 * gold + readings.correct
    groups, fold_count = readings.groups, settings.protocol.folds
    if readings.grouped:
        folds = balanced_folds(groups, gold, stratum, fold_count, draw)
    else:
        folds = deal_folds(groups, stratum, fold_count, draw)
    return folds, draw.permutation(len(folds))


def deal_folds(
    groups: np.ndarray, stratum: np.ndarray, fold_count: int, draw: np.random.Generator
) -> np.ndarray:
    """Each item's fold, from 0. Whole groups are dealt to the folds in turn, in each stratum.

    Groups that mix strata, as a subject's trials do, are dealt as one stratum of their own.
    """
    _, first_item, group = np.unique(groups, return_index=True, return_inverse=True)
    group_stratum = stratum[first_item]
    group_stratum[group[stratum != group_stratum[group]]] = -1
    order = draw.permutation(len(first_item))
    group_fold = np.empty(len(order), int)
    group_fold[order] = rank_within(group_stratum[order]) % fold_count
    return group_fold[group]


def rank_within(values: np.ndarray) -> np.ndarray:
    """For each entry, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    ranks = np.empty(len(values), int)
    ranks[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return ranks

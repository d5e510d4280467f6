from itertools import product

import numpy as np
import pytest

from affexp.study.balancing import balanced_folds
from affexp.study.folds import deal_folds


def deal(groups, gold, folds=5, seed=0):
    found = balanced_folds(groups, gold, gold, folds, np.random.default_rng(seed))
    assert len(set(zip(groups, found, strict=True))) == len(set(groups))
    return found


def in_every_fold(folds, gold, count):
    return sum(len(set(folds[gold == label])) == count for label in set(gold))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("nested", [False, True])
def test_groups_of_very_unequal_size_give_even_folds(seed, nested):
    draw = np.random.default_rng(seed)
    groups = np.repeat(np.arange(60), 3 + 300 // np.arange(3, 63))
    gold = groups % 6 if nested else draw.integers(6, size=len(groups))
    folds = deal(groups, gold, seed=seed)
    in_turn = deal_folds(groups, gold, 5, draw)
    assert np.ptp(np.bincount(folds)) < 0.1 * len(gold) / 5 < np.ptp(np.bincount(in_turn))
    assert in_every_fold(folds, gold, 5) == 6


def test_as_many_classes_are_in_every_fold_as_an_exhaustive_search_finds():
    every_deal = np.eye(3, dtype=bool)[np.array(list(product(range(3), repeat=7)))]
    for seed in range(30):
        draw = np.random.default_rng(seed)
        has = draw.random((7, 6)) < 0.5
        sizes = draw.integers(1, 30, has.sum())
        groups, gold = (np.repeat(index, sizes) for index in np.nonzero(has))
        best = (every_deal.transpose(0, 2, 1) @ has).all(axis=1).sum(axis=1).max()
        assert in_every_fold(deal(groups, gold, 3, seed), gold, 3) == best


def test_rare_classes_among_many_groups_reach_every_fold():
    draw = np.random.default_rng(0)
    groups, gold = np.repeat(np.arange(600), 4), draw.integers(3, size=2400)
    gold[4 * draw.choice(600, 50, replace=False)] = 3 + np.arange(50) // 5
    assert in_every_fold(deal(groups, gold), gold, 5) == 13


def test_the_seed_alone_decides_which_groups_meet():
    groups = np.repeat(np.arange(30), np.arange(5, 35))
    first, again, other = (deal(groups, np.arange(len(groups)) % 3, seed=s) for s in (0, 0, 1))
    assert first.tolist() == again.tolist()
    assert len(set(zip(first, other, strict=True))) > 10

import numpy as np
import pytest

from affexp.numerics.vectors.own_words import each_word_p, own_shift, own_word_p, word_ranks


def test_ranks_and_shifts_by_hand():
    shifts = np.array([[3.0, 1, 2], [0, 0, 0], [5, 4, 6]])
    assert word_ranks(shifts).tolist() == [[1, 3, 2], [3, 3, 3], [2, 3, 1]]
    assert own_shift(shifts) == pytest.approx(3 - 2)
    random = np.array([[9.0, 0, 0], [0, 0, 0], [0, 9, 0]])
    assert each_word_p(shifts, random).tolist() == [2 / 4, 3 / 4, 1 / 4]


def test_only_a_diagonal_that_beats_both_nulls_counts():
    draw = np.random.default_rng(0)
    noise, random = draw.normal(size=(12, 12)), draw.normal(size=(19, 12))
    planted, general = noise + 2 * np.eye(12), 9 * draw.normal(size=12)
    assert own_word_p(planted, random, 199, 0) == 1 / 200
    assert own_word_p(planted, 50 * random, 199, 0) > 0.2
    assert own_word_p(general + general[:, None], random, 199, 0) > 0.2
    strong = [own_word_p(50 * draw.normal(size=(12, 12)), random, 199, 0) for _ in range(100)]
    assert np.mean(np.array(strong) < 0.05) <= 0.1

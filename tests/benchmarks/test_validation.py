import numpy as np
import pytest

from benchmarks.coverage import coverage
from benchmarks.validation import SMALL, TESTS, failures, firing_rates
from benchmarks.worlds import WORLDS, plant

DRAWS = 15


@pytest.mark.parametrize("world", WORLDS)
def test_planted_effects_are_found_and_absent_ones_are_not(world):
    assert not list(failures(world, firing_rates(world, SMALL, DRAWS, paper=False), DRAWS))


def test_the_papers_test_fires_on_a_line():
    assert firing_rates("line", SMALL, 2, paper=True)["Paper's alignment"] == 1


def test_false_alarms_and_misses_are_failures():
    rates = dict.fromkeys(TESTS, 1.0) | {"Curvature": 0.7, "Arousal": 0.1}
    assert len(list(failures("V", rates, 200))) == 2


def test_intervals_cover_a_planted_world():
    world = plant("plane", 10, (30, 120), offsets=True, draw=np.random.default_rng(0))
    assert min(coverage(world, "crossnobis", 8).values()) >= 0.75

"""A quick, seeded part of the battery for emotion vectors."""

import pytest

from benchmarks.battery import vectors
from benchmarks.battery.case import rates


@pytest.mark.parametrize("name", ["a line", "lexicon", "length alone", "topics"])
def test_impostors_earn_nothing_and_planted_effects_are_found(name):
    [case] = [case for case in vectors.CASES if case.name.endswith(name)]
    assert all(rate.passed for rate in rates(case, range(2)))

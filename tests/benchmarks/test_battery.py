"""A quick, seeded part of the battery, on the bundled corpus."""

from dataclasses import replace
from functools import partial

import pytest

from benchmarks.battery import intervals, layouts, words
from benchmarks.battery.case import Case, rates

QUICK = [case for case in layouts.CASES if "30 layers" not in case.name] + [
    replace(case, world=partial(case.world, dataset="demo"))
    for case in words.CASES
    if " 500 " in case.name and "trained" not in case.name
]


@pytest.mark.parametrize("case", QUICK, ids=lambda case: case.name)
def test_impostors_earn_nothing_and_planted_effects_are_found(case):
    for rate in rates(case, range(10)):
        # Of ten worlds, a sound test passes three or more about once in a hundred.
        assert rate.least <= rate.share <= max(rate.most, 0.2), rate


def test_intervals_hold_the_truth(monkeypatch):
    monkeypatch.setattr(intervals, "PILOTS", 10)
    found = list(rates(intervals.CASES[1], range(5)))
    assert len(found) == 9
    assert min(rate.share for rate in found) >= 0.6


def test_a_test_that_claims_too_much_or_too_little_fails_the_battery():
    def world(index):
        return {"loose": index % 10 == 0, "weak": index % 4 > 0, "narrow": index % 5 > 0}

    found = rates(Case("flawed", world, ("loose",), ("weak",), ("narrow",)), range(400))
    assert [rate.passed for rate in found] == [False] * 3

import os

import pytest

from affexp.analyses.uncertainty import confidence
from benchmarks.battery import confidence as battery
from benchmarks.battery.case import rates

pytestmark = pytest.mark.skipif("AFFEXP_DATA" not in os.environ, reason="needs GoEmotions")
QUICK = [case for case in battery.CASES if not case.held_out and "2,000" not in case.name]


@pytest.mark.parametrize("case", QUICK, ids=lambda case: case.name)
def test_a_few_worlds_of_each_case(case):
    found = {rate.check: rate.share for rate in rates(case, range(1010, 1014))}
    assert found
    for check, share in found.items():
        assert share == 0 if check in case.absent else share >= 0.75, check


def test_the_battery_finds_what_the_analysis_does(monkeypatch):
    seen, evaluate = [], confidence.evaluate

    def recorded(study, fit):
        seen.append((study, evaluate(study, fit)))
        return seen[-1][1]

    monkeypatch.setattr(confidence, "evaluate", recorded)
    battery.word_vectors(500, True, 1000)
    ((study, found),) = seen
    assert confidence.analyse(study).metrics == pytest.approx(found.metrics, abs=1e-4)

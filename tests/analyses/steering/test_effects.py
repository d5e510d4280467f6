import numpy as np
import pandas as pd
import pytest
from scipy import stats

from affexp.analyses.steering.effects import effects
from affexp.analyses.steering.intervals import bounded_mean, cohens_d
from affexp.settings import make_settings
from benchmarks.battery.case import rates
from benchmarks.battery.steering import CASES

NOISE = np.random.default_rng(0).normal(0, 0.02, (2, 40))


def found(shift, random=(0.1,) * 19, broken=0, alpha=0.05, text="nonsense"):
    """The first `broken` texts away from the target score 0, and are improbable or empty."""

    def condition(name, strength, scores):
        columns = {"text": "Fine.", "tokens": 4, "surprisal": 4 * np.log(7), "score": scores}
        return pd.DataFrame({"direction": name, "strength": strength} | columns)

    tables = [condition("fitted", 0.0, 0.5 + NOISE[0])]
    for name, size in {"fitted": shift, **{f"random {n}": s for n, s in enumerate(random)}}.items():
        tables.append(condition(name, 0.15, 0.5 + size / 2 + NOISE[0]))
        tables.append(condition(name, -0.15, 0.5 - size / 2 + NOISE[1]))
    for column, value in {"score": 0, "text": text, "surprisal": 20.0 * bool(text)}.items():
        tables[2].loc[: broken - 1, column] = value
    return effects(pd.concat(tables), (1,), make_settings(analysis={"alpha": alpha}))


def test_the_metrics_of_a_planted_shift():
    findings = found(0.6, np.linspace(-0.2, 0.2, 19))
    metrics, (verdict,) = findings.metrics, findings.verdicts
    assert verdict.supported and verdict.p == metrics["steering/p"] == 0.05
    assert metrics["steering/valence_shift"] == pytest.approx(0.6, abs=0.01)
    assert metrics["steering/cohens_d_low"] < 0.6 / 0.02 < metrics["steering/cohens_d_high"]
    assert metrics["steering/perplexity_toward"] == pytest.approx(7)
    reference = stats.ttest_1samp(np.linspace(-0.2, 0.2, 19), 0).confidence_interval()
    assert metrics["steering/random_shift_high"] == pytest.approx(reference.high, abs=0.01)


def test_a_random_direction_counts_with_either_sign():
    (verdict,) = found(0.6, [-0.7, 0.7] + [0] * 17).verdicts
    assert verdict.p == 0.15 and verdict.supported is False


@pytest.mark.parametrize(
    ("changes", "evidence"),
    [
        ({"shift": 0.04}, "[-0.0"),
        ({"shift": -0.6}, "lowers the probability"),
        ({"shift": 0, "broken": 40}, "100% of the pairs"),
        ({"shift": 0, "broken": 40, "text": ""}, "100% of the pairs"),
        ({"shift": 0.02, "broken": 10}, "rests on broken texts"),
    ],
)
def test_beating_the_random_directions_is_not_enough(changes, evidence):
    findings = found(random=(0,) * 19, **changes)
    (verdict,) = findings.verdicts
    assert verdict.p == 0.05 and verdict.supported is False and evidence in verdict.evidence
    assert not findings.statements


@pytest.mark.parametrize(("count", "alpha", "needed"), [(18, 0.1, 19), (19, 0.01, 99)])
def test_too_few_directions_test_nothing(count, alpha, needed):
    findings = found(0.6, (0,) * count, alpha=alpha)
    assert findings.verdicts[0].supported is None and "steering/p" not in findings.metrics
    assert f"random_directions={needed}" in findings.verdicts[0].evidence


@pytest.mark.parametrize("count", [8, 20, 32])
def test_the_interval_of_scores_that_are_0_or_1_covers_at_every_rate(count):
    ones = np.arange(count + 1)
    _, low, high = np.array([bounded_mean(np.arange(count) < k * 1.0, 0, 0.05) for k in ones]).T
    for rate in np.linspace(0.005, 0.995, 100):
        assert stats.binom.pmf(ones, count, rate)[(low <= rate) & (rate <= high)].sum() >= 0.9


def test_scores_that_do_not_vary_have_no_cohens_d():
    assert cohens_d(np.full(5, 0.9), np.full(5, 0.1), 0.05) is None


def test_a_part_of_the_battery():
    planted = next(case for case in CASES if "ceiling" in case.name)
    found = {rate.check: rate for rate in rates(planted, range(20))}
    assert all(found[check].passed for check in ("steering", "valence_shift", "cohens_d", "dose"))

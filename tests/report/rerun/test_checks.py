import numpy as np
import pandas as pd
import pytest

from affexp.report.rerun.checks import check_run, check_table
from affexp.results import Findings, Outcome, Verdict


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        (0.5, 0.50009, False),
        (0.5, 0.50011, True),
        (1000.5, 1000.59, False),
        (1000.5, 1000.61, True),
        (100_000, 100_001, True),
        (np.nan, np.nan, False),
        (np.nan, 0.0, True),
        (0.0, np.nan, True),
        (np.inf, np.inf, False),
        (np.inf, 1.5, True),
        ("joy", "joy", False),
        ("joy", "fear", True),
        ("", None, True),
        (True, False, True),
    ],
)
def test_the_rule_for_one_value(old, new, differs):
    (check,) = check_table("t", pd.DataFrame({"x": [old]}), pd.DataFrame({"x": [new]}), 1e-4)
    assert check.differing == differs


def test_all_that_the_original_holds_must_be_there():
    table = pd.DataFrame({"x": [1.0, 2.0], "y": ["a", "b"]})
    old = Findings(
        {"gone": 1, "time/total_s": 1},
        {"curve": {0: 0.1, 1: 0.2}},
        dict.fromkeys(["narrower", "shorter", "lost"], table),
        verdicts=(Verdict("valence", True, "p = 0.049", "anew"),),
    )
    new = Findings(
        {"added": 1, "time/total_s": 2},
        {"curve": {0: 0.1}},
        {"narrower": table[["x"]], "shorter": table[:1]},
        verdicts=(Verdict("valence", False, "p = 0.050", "anew"),),
    )
    checks = check_run(Outcome(old, {}, {}), Outcome(new, {}, {}), 0.01)
    assert [str(check) for check in checks if check.differing] == [
        "verdict valence (anew): was 'supported', is 'not shown'",
        "metric gone: was 1, is absent",
        "series curve in layer 1: was 0.2, is absent (1 of 2 differ)",
        "column narrower.csv:y in row 1: was 'a', is absent (2 of 2 differ)",
        "rows of shorter.csv: was 2, is 1",
        "rows of lost.csv: was 2, is absent",
    ]

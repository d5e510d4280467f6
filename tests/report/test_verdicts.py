import re

import pandas as pd

import affexp
from affexp.report.terminal import print_outcome
from tests.support.commands import features, run_here, without_figures


def test_the_console_the_report_and_the_files_give_one_table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    without_figures(monkeypatch)
    steps = "analysis.steps=[shape]"
    assert run_here("-m", *features(tmp_path), steps, "seed=0,1", "hydra.sweep.dir=sweep") == 0
    assert "holds in both jobs" in capsys.readouterr().out

    result = affexp.Result.load("sweep/1")
    table = result.tables["verdicts"]
    ratings = ("valence", "curvature", "arousal", "dominance")
    assert table["claim"].tolist() == [
        *(claim for rating in ratings for claim in (rating, f"{rating} beyond words")),
        *("dimensions", "confidence beyond words", "steering"),
    ]
    assert table["verdict"][[0, 1, 8, 10]].tolist() == [
        "not shown",
        "not tested",
        "supported",
        "not tested",
    ]
    assert table["supported"].sum() == len(result.statements) == 1

    print_outcome(result.outcome)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    page = (tmp_path / "sweep/1/report.html").read_text()
    for row in table.itertuples():
        assert " ".join(filter(None, (row.claim, row.norms, row.verdict, row.evidence))) in lines
        assert re.search(rf'>{row.verdict}</span>\s*<span><span class="claim">{row.claim}<', page)
    both = pd.read_csv("sweep/verdicts.csv")
    assert both[both["seed"] == 1]["evidence"].tolist() == table["evidence"].tolist()

import pandas as pd
import pytest

from affexp.cli.commands.similarity import main
from affexp.report import folder
from tests.support.distances import noise, run_of


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["similarity", "first=a", "second=b", *arguments])
        main()

    return run


def test_compares_two_saved_runs(command, monkeypatch, capsys):
    monkeypatch.setattr(folder, "render_figures", lambda *_: [])
    monkeypatch.setattr(folder, "run_page", lambda *_: "")
    labels = ["=1+1", "NA", "007", "a,b", "joy", "fear"]
    folder.write_run(run_of({0: noise(6, 1), 1: noise(6)}, labels), "a")
    folder.write_run(run_of({0: noise(6)}, labels), "b")
    command()
    printed = dict(line.split() for line in capsys.readouterr().out.splitlines())
    assert (printed["similarity/labels"], printed["similarity/best_rho"]) == ("6", "1")
    command("output=new/place", "permutations=19", "seed=3")
    table = pd.read_csv("new/place/similarity.csv")
    assert table.iloc[1].tolist() == pytest.approx([1, 0, 1, 0.05, 0.05])

    command("output=new/place", "permutations=39")
    assert pd.read_csv("new/place/similarity.csv")["p"][1] < 0.05
    table.assign(note="mine").to_csv("new/place/similarity.csv", index=False)
    with pytest.raises(SystemExit, match=r"^1$"):
        command("output=new/place", "permutations=19")
    assert "note" in pd.read_csv("new/place/similarity.csv")


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("permutations=many", "whole number"),
        ("permutations=0", "19"),
        ("seed=-1", "seed=-1"),
        ("seed=1", "holds no finished run"),
    ],
)
def test_mistakes_end_with_a_message(command, capsys, argument, message):
    with pytest.raises(SystemExit, match=r"^1$"):
        command(argument)
    assert message in capsys.readouterr().err

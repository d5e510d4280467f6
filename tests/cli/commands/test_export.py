import json
import re
from dataclasses import replace

import pytest

from affexp.cli.commands.export import main
from affexp.report import folder as run_folder
from affexp.report.export import folder as export_folder
from affexp.report.figures import gallery
from affexp.report.sweep.folder import write_sweep
from affexp.report.sweep.jobs import Job
from tests.support.commands import contents, without_figures
from tests.support.latex import compiled, document, needs_latex
from tests.support.printed import unpack_released


@pytest.fixture
def export(tmp_path, monkeypatch):
    """The command, in a folder with the released run and sweep. It draws one of a run's figures."""
    unpack_released(tmp_path)
    monkeypatch.chdir(tmp_path)

    def one_figure(findings, store, width):
        kept = {name: findings.tables[name] for name in ("shape_held_out", "predictions")}
        return gallery.render_figures(replace(findings, tables=kept), store, width)

    monkeypatch.setattr(export_folder, "render_figures", one_figure)
    monkeypatch.setattr(export_folder, "sweep_pictures", lambda *_: [])

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["export", "output=paper", *arguments])
        main()
        return tmp_path / "paper"

    return run


def test_a_released_run_is_exported_at_the_given_widths(export, capsys):
    paper = export("run=run", "column=3.03")
    for name, inches in (("column", 3.03), ("full", 6.5)):
        pdf = (paper / f"figures/shape_held_out_{name}.pdf").read_bytes()
        assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(72 * inches)
        assert b"/Type3" not in pdf
    text, entries = (paper / "methods.md").read_text(), (paper / "references.bib").read_text()
    assert set(re.findall(r"\[@(\w+)", text)) == set(re.findall(r"^@\w+\{(\w+)", entries, re.M))
    assert "scott2019glasgow" in entries and "demszky" not in entries
    # That version had neither these tests nor this rival, and drew the best layer.
    assert "to layers 0 and 1" in text and "word counts" not in text and "rival" not in text
    assert "in the best layer" in (paper / "preview.tex").read_text()
    assert "own citation for the data texts.csv" in capsys.readouterr().err


@needs_latex
def test_an_export_compiles(export, tmp_path):
    paper = export("run=run")
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    low, high = (metrics[f"probe/peak_accuracy_{end}"] for end in ("low", "high"))
    assert f"{low:.1%} to {high:.1%}" in compiled(paper, "preview", bibliography=True)
    export("run=sweep")
    inputs = [path for path in paper.glob("**/*.tex") if path.stem != "preview"]
    body = "".join(rf"\input{{{path.relative_to(paper)}}}" for path in inputs)
    body += r"\bibliographystyle{plain}\bibliography{references}"
    assert "bfloat16" in document(paper, body, "twocolumn", bibliography=True)


def test_a_sweeps_paragraph_says_which_jobs_did_what(export, tmp_path, monkeypatch):
    without_figures(monkeypatch)
    run, jobs = run_folder.read_run("sweep/0"), []
    for distance, seed in (("cosine", 0), ("cosine", 1), ("probe", 0)):
        analysis = run.settings["analysis"] | {"distance": distance}
        settings = run.settings | {"analysis": analysis, "seed": seed}
        run_folder.write_run(replace(run, settings=settings), place := tmp_path / f"s/{len(jobs)}")
        jobs.append(Job(place.name, place, {"analysis.distance": distance, "seed": str(seed)}))
    lost = Job("3", tmp_path / "s/3", {"analysis.distance": "d_prime", "seed": "7"}, "No memory.")
    write_sweep([*jobs, lost], tmp_path / "s")
    lines = (export("run=s") / "methods.md").read_text().splitlines()
    assert "Of these, 1 did not finish; what follows describes the others." in lines
    assert [line for line in lines if line.startswith("With")] == [
        "With `analysis.distance=cosine`, the dissimilarity of two classes was the cosine distance "
        "between their means.",
        "With `analysis.distance=probe`, the dissimilarity of two classes was their probe's test "
        "accuracy.",
    ]
    assert any(line.startswith("The seed was 0 or 1 for the folds") for line in lines)


def test_nothing_of_the_users_is_lost(export, tmp_path, capsys):
    (paper := tmp_path / "paper").mkdir()
    (paper / "references.bib").write_text("mine")
    with pytest.raises(SystemExit, match=r"^1$"):
        export("run=sweep")
    assert "already holds references.bib" in capsys.readouterr().err
    assert contents(paper) == {"references.bib": b"mine"}
    (paper / "references.bib").rename(paper / "main.tex")
    (export("run=sweep") / "methods.tex").write_text("edited")
    kept = contents(export("run=sweep"))
    assert (kept["main.tex"], kept["methods.edited-1.tex"]) == (b"mine", b"edited")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run=nowhere"], "holds no run.json and no sweep.json"),
        (["run=run", "full=17cm"], "full='17cm' should be"),
        (["run=run", "output=run/run.json"], "is a file"),
    ],
)
def test_a_mistake_is_named(export, tmp_path, capsys, arguments, message):
    with pytest.raises(SystemExit, match=r"^1$"):
        export(*arguments)
    assert message in capsys.readouterr().err
    assert not (tmp_path / "paper").exists()

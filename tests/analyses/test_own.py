import json
import re
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import affexp
from affexp import AffexpError, Findings, Undefined
from tests.support.commands import Command, features, run_here, without_figures

PAGE = (Path(__file__).parents[2] / "docs/reference/extending.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
STEPS = "analysis.steps=[geometry,my_module.my_analysis]"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    without_figures(monkeypatch)
    (tmp_path / "my_module.py").write_text(EXAMPLE)
    yield tmp_path
    sys.modules.pop("my_module", None)


def analysed(*steps):
    vectors = np.random.default_rng(0).normal(size=(40, 3))
    analysis = {"steps": list(steps), "min_class_count": 5, "permutations": 19}
    return affexp.analyse_features(vectors, ["a", "b"] * 20, analysis=analysis)


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_the_manuals_example_runs_through_a_sweep(folder, launcher):
    sweep = ["-m", STEPS, "seed=0,1", f"hydra/launcher={launcher}", "hydra.sweep.dir=sweep"]
    command = Command(folder, *features(folder), *sweep)
    assert command.wait() == 0, command.output

    stored = np.load(folder / "vectors.npz")
    expected = max(
        pd.DataFrame(layer).groupby(stored["labels"]).mean().std().mean() / layer.std(0).mean()
        for layer in stored["features"]
    )
    summary = pd.read_csv(folder / "sweep/summary.csv")
    assert summary["spread/peak"].tolist() == pytest.approx([expected] * 2, rel=1e-4)
    assert "probe/peak_accuracy" in summary
    assert len(pd.read_csv(folder / "sweep/1/class_lengths.csv")) == 2 * 6
    for page in ("sweep/report.html", "sweep/1/report.html"):
        assert "spread/peak" in (folder / page).read_text()
    client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
    runs = client.search_runs(["1"], "metrics.`spread/peak` > 0")
    assert len(runs) == 2
    assert len(client.get_metric_history(runs[0].info.run_id, "layer/spread")) == 2
    assert "class_lengths.csv" in {file.path for file in client.list_artifacts(runs[0].info.run_id)}


def test_an_edit_counts_and_a_saved_run_imports_nothing(folder):
    def peak(name):
        assert run_here(*features(folder), STEPS, f"hydra.run.dir={name}") == 0
        del sys.modules["my_module"]
        return json.loads((folder / name / "metrics.json").read_text())["spread/peak"]

    before = peak("before")
    (folder / "my_module.py").write_text(EXAMPLE.replace("/ noise", "/ noise * 10"))
    assert peak("after") == pytest.approx(10 * before)
    loaded = affexp.Result.load("before")
    assert loaded.metrics["spread/peak"] == before
    assert loaded.activations(0).shape == (180, 6)
    assert "my_module" not in sys.modules


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("geometri", "Use geometry, shape"),
        ("absent.analysis", "No module named 'absent'"),
        ("my_module.other", "no attribute 'other'"),
        ("my_module.np", "not a callable"),
    ],
)
def test_a_step_that_cannot_run_is_refused_before_the_data_is_read(folder, step, cause):
    with pytest.raises(AffexpError, match=cause):
        affexp.analyse("absent.csv", analysis={"steps": [step]})


def test_functions_are_steps_and_labelled_rows_keep_their_labels():
    def undefined(study):
        raise Undefined("too few.")

    result = analysed(
        lambda study: Findings({"first": 1}, tables={"means": study.class_means(0)}),
        lambda study: Findings({"second": 2}),
        undefined,
    )
    assert (result.metrics["first"], result.metrics["second"]) == (1, 2)
    assert result.tables["means"]["label"].tolist() == ["a", "b"]
    assert "too few." in result.omitted.values()


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        ({"score": 1}, "returned dict"),
        (Findings({"probe/classes": 1}), "both have 'probe/classes'"),
        (Findings({"time/total_s": 1}), "both have 'time/total_s'"),
        (Findings(series={"layer": {0: 1}}), "'layer'"),
        (Findings(tables={"../outside": pd.DataFrame()}), "file's name"),
        (Findings(tables={"Layers": pd.DataFrame()}), "'Layers.csv'"),
        (Findings(tables={"Predictions": pd.DataFrame()}), "'Predictions.csv'"),
        (Findings(tables={"margins": pd.DataFrame()}), "'margins.csv'"),
        (Findings(files={"run.json": b""}), "'run.json'"),
    ],
)
def test_findings_that_would_replace_something_are_refused(found, cause):
    with pytest.raises(AffexpError, match=cause):
        analysed("geometry", lambda study: found)

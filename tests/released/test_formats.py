"""What commit 8996e18 stored still opens, whole. make_archive.py says how it was made."""

import json
import runpy
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file
from transformers import AutoModelForCausalLM, PreTrainedModel

import affexp
from affexp.report.sweep.folder import read_sweep
from tests.released.make_archive import ARCHIVE, ORIGIN
from tests.support.commands import client_of, features, run_here, runs_in, without_figures

RUNS = ["run", "sweep/0", "sweep/1"]


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    """The working folder and the cache are the stored ones, as if they had been made here."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    for path in tmp_path.rglob("*"):
        if path.suffix in (".json", ".yaml", ".sql"):
            path.write_bytes(path.read_bytes().replace(bytes(ORIGIN), bytes(tmp_path)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AFFEXP_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def command(monkeypatch):
    def run(module, *arguments):
        monkeypatch.setattr(sys, "argv", [module, *arguments])
        runpy.run_module(module, run_name="__main__")

    return run


def stored(folder, name):
    path = Path(folder, name)
    return json.loads(path.read_bytes()) if path.suffix == ".json" else pd.read_csv(path)


def assert_holds(found, expected):
    """Today's table may have more columns."""
    pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize(("folder", "dtype"), [("sweep/0", "float32"), ("sweep/1", "bfloat16")])
def test_cached_readings_are_used_and_no_model_loads(folder, dtype, monkeypatch):
    class LoadedError(Exception):
        pass

    def refuse(*_, **__):
        raise LoadedError

    monkeypatch.setattr(PreTrainedModel, "from_pretrained", refuse)
    settings = stored(folder, "run.json")["settings"]
    sections = {name: settings[name] for name in ("model", "prompt", "protocol", "analysis")}
    assert sections["model"]["dtype"] == dtype
    result = affexp.analyse("texts.csv", **sections)
    # The answers come from the stored label scores, and the cosines from the stored vectors.
    for name in ("predictions", "dissimilarity"):
        assert_holds(result.tables[name], stored(folder, f"{name}.csv"))
    part = affexp.analyse(
        pd.read_csv("texts.csv")[:200:-1], **sections | {"analysis": {"steps": []}}
    )
    np.testing.assert_array_equal(part.activations(1), result.activations(1)[:200:-1])
    sections["protocol"]["pooling"] = "last"
    with pytest.raises(LoadedError):
        affexp.analyse("texts.csv", **sections)


@pytest.mark.parametrize("folder", RUNS[:2])
def test_a_run_opens_with_every_metric_table_file_and_figure(folder):
    result, record = affexp.Result.load(folder), stored(folder, "run.json")
    assert result.metrics == stored(folder, "metrics.json")
    assert (list(result.statements), result.omitted) == (record["statements"], record["omitted"])
    assert_holds(result.layers, stored(folder, "layers.csv"))
    tables = {path.stem for path in Path(folder).glob("*.csv")} - {"layers"}
    assert set(result.tables) == tables > {"predictions", "map"}
    for name in tables:
        expected = pd.read_csv(
            f"{folder}/{name}.csv",
            dtype=record["tables"][name],
            keep_default_na=False,
            na_values="",
        )
        # Texts that a spreadsheet would take for formulas are stored with a mark before them.
        assert_holds(result.tables[name], expected.drop(columns="text", errors="ignore"))
    figures = {path.stem for path in Path(folder).glob("figures/*.png")}
    assert set(result.figures()) >= figures > {"map"}


def test_a_run_is_saved_again_with_all_that_it_held(monkeypatch):
    without_figures(monkeypatch)
    affexp.Result.load("run").save("again")
    record = stored("run", "run.json")
    assert len(record["files"]) == 3
    for name in [*record["files"], "prompt.txt", *(f"{name}.csv" for name in record["tables"])]:
        assert Path("again", name).read_bytes() == Path("run", name).read_bytes(), name


def test_a_sweep_is_compared_again(command, monkeypatch):
    without_figures(monkeypatch)
    command("affexp.compare", "runs=sweep", "output=compared")
    expected = stored("sweep", "summary.csv")
    metrics = [name for name in expected if "/" in name]
    assert len(metrics) > 10
    assert_holds(stored("compared", "summary.csv"), expected[["model.dtype", "status", *metrics]])
    assert "2 of 2 jobs finished" in Path("compared/report.html").read_text(encoding="utf-8")


def test_a_sweep_is_read_back_with_its_jobs():
    comparison, expected = read_sweep("sweep"), stored("sweep", "summary.csv")
    assert [swept["model.dtype"] for swept in comparison.swept] == list(expected["model.dtype"])
    accuracies = [run.findings.metrics["zero_shot/accuracy"] for run in comparison.runs]
    assert accuracies == pytest.approx(list(expected["zero_shot/accuracy"]))
    assert comparison.paired.table.empty


def test_a_predictor_gives_the_same_scores():
    expected = pd.read_csv("scored.csv").drop(columns="row")
    assert expected["confidence"].nunique() == 5
    found = affexp.predict_emotions("run", expected["text"])
    pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False, atol=1e-4)


def test_a_direction_adds_its_stored_vectors():
    direction = affexp.Direction.load("run/direction.safetensors")
    vectors = load_file("run/direction.safetensors")
    np.testing.assert_equal({f"layer-{n}": one for n, one in direction.vectors.items()}, vectors)
    network, seen = AutoModelForCausalLM.from_pretrained("model"), []
    network.model.layers[1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    for strength in (0, 0.5):
        with torch.no_grad(), direction.applied(network, strength):
            network(torch.tensor([[1]]))
    np.testing.assert_allclose((seen[1] - seen[0])[0, 0], 0.5 * vectors["layer-0"], atol=1e-5)


def test_an_mlflow_store_keeps_its_runs_and_takes_new_ones(tmp_path, command, monkeypatch):
    def rows():
        with closing(sqlite3.connect("mlflow.db")) as store:
            tables = ("runs", "params", "metrics", "tags")
            return {
                (name, *row) for name in tables for row in store.execute(f"SELECT * FROM {name}")
            }

    with closing(sqlite3.connect("mlflow.db")) as store:
        store.executescript(Path("mlflow.sql").read_text(encoding="utf-8"))
    before = rows()
    command("affexp.log", "runs=.")
    assert rows() == before

    without_figures(monkeypatch)
    assert run_here(*features(tmp_path)) == 0
    assert rows() > before
    single, sweep, *jobs, new = runs = runs_in(tmp_path)
    assert [run.info.status for run in runs] == ["FINISHED"] * 5
    assert [job.data.tags["mlflow.parentRunId"] for job in jobs] == [sweep.info.run_id] * 2
    for run, folder in zip([single, *jobs], RUNS, strict=True):
        assert run.data.metrics.items() >= stored(folder, "metrics.json").items()
        assert run.data.params == stored(folder, "tracking.json")["params"]
    artifacts = client_of(tmp_path).list_artifacts(new.info.run_id)
    assert "metrics.json" in {artifact.path for artifact in artifacts}

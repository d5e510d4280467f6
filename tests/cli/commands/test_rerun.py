"""`python -m affexp.rerun`, as a user calls it: from another folder than the run's own."""

import json
import shutil
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants

import affexp
from affexp.cli.commands.rerun import main
from affexp.lm.reader import Reader
from affexp.study.activations import Activations
from tests.released.make_archive import ARCHIVE
from tests.support.commands import LABELS, contents, corpus, features, run_here, without_figures
from tests.support.models import save_tiny_model

QUICK = {"preset": "geometry", "permutations": 19, "max_rank": 2, "min_class_count": 5}
OWN_STEP = """from affexp import Findings
def count(study):
    return Findings(metrics={"own/items": len(study.items)})
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder, with a corpus and with vectors."""
    without_figures(monkeypatch)
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    corpus(folder, 40)
    features(folder)
    return folder


@pytest.fixture
def rerun(tmp_path, monkeypatch, capsys):
    """Returns the exit status and all that was printed."""

    def call(*arguments, cwd=tmp_path / "elsewhere"):
        cwd.mkdir(exist_ok=True)
        monkeypatch.chdir(cwd)
        monkeypatch.setattr(sys, "argv", ["affexp.rerun", *arguments])
        capsys.readouterr()
        try:
            main()
            status = 0
        except SystemExit as exit:
            status = exit.code
        assert Path.cwd() == cwd
        return status, "".join(capsys.readouterr())

    return call


def of_vectors(folder, **sections):
    dataset = {"name": "features", "path": "vectors.npz"}
    affexp.analyse(dataset=dataset, **{"analysis": QUICK} | sections).save(folder)
    return folder


def of_texts(folder, model):
    affexp.analyse("texts.csv", model, analysis=QUICK | {"layers": -1}).save(folder)
    return folder


def edit(path, change):
    values = json.loads(path.read_bytes())
    change(values)
    path.write_text(json.dumps(values))


def test_a_run_repeats_from_anywhere_and_the_original_stays(project, tmp_path, rerun):
    # Far from its input, which only the recorded working folder leads to.
    run = of_vectors(tmp_path / "results/run")
    before = contents(run)
    status, said = rerun(f"run={run}")
    assert status == 0 and "The numbers match. Equal within 0.0001" in said
    (repeat,) = Path().glob("reruns/*/*")
    checks = pd.read_csv(repeat / "rerun.csv").query("kind == 'metric'")
    metrics = affexp.Result.load(run).metrics
    assert set(checks["name"]) == {name for name in metrics if not name.startswith("time/")}
    assert f"{len(checks)} of {len(checks)} metrics" in said and " was " not in said
    assert rerun("run=.", cwd=run)[0] == 0
    for output in (run, run / "again", run.parent, run / "run.json"):
        assert rerun(f"run={run}", f"output={output}")[0] == 1
    assert contents(run) == before


def test_changed_numbers_and_versions_are_named(project, rerun):
    run = of_vectors(project / "run")
    accuracy = affexp.Result.load(run).metrics["probe/peak_accuracy"]
    edit(run / "metrics.json", lambda old: old.update({"probe/peak_accuracy": accuracy - 0.001}))
    edit(run / "run.json", lambda old: old["provenance"].update(numpy_version="1", source_hash=""))
    status, said = rerun(f"run={run}")
    assert status == 2 and "The numbers differ" in said
    assert f"metric probe/peak_accuracy: was {accuracy - 0.001:.8g}, is {accuracy:.8g}" in said
    assert f"numpy was 1, and is {np.__version__}." in said and "source code is not" in said
    assert rerun(f"run={run}", "tolerance=0.002")[0] == 0


def test_no_derived_result_comes_from_the_cache(project, rerun, monkeypatch):
    """The fault leaves every cache key as it is, so only a new fit can show it."""
    real = Activations.of

    def reversed_layers(source):
        found = real(source)
        return replace(found, layer=lambda index: found.layer(1 - index))

    with monkeypatch.context() as patch:
        patch.setattr(Activations, "of", reversed_layers)
        run = of_vectors(project / "run")
    stale = affexp.Result.load(of_vectors(project / "stale")).layers
    pd.testing.assert_frame_equal(stale, affexp.Result.load(run).layers)
    status, said = rerun(f"run={run}", "readings=cached")
    assert status == 2 and "metric probe/peak_layer" in said


def test_the_model_reads_again_unless_cached_readings_are_asked_for(
    project, tiny_model, rerun, monkeypatch
):
    real = Reader.read

    def spoiled(self, texts, *more):
        return real(self, texts[::-1], *more)

    with monkeypatch.context() as patch:
        patch.setattr(Reader, "read", spoiled)
        run = of_texts(project / "run", tiny_model("llama"))
    cached = contents(project.parent / "cache/readings").keys()
    status, said = rerun(f"run={run}", "readings=cached")
    assert status == 0 and "Cached readings were used" in said
    status, said = rerun(f"run={run}", "output=again")
    assert status == 2 and "The model read every text again." in said
    assert not list(Path("again").glob(".cache*"))
    assert cached and contents(project.parent / "cache/readings").keys() == cached


def test_moved_inputs_are_found_and_changed_ones_are_refused(project, tiny_model, rerun):
    shutil.copytree(tiny_model("llama"), "model")
    of_texts(project / "run", str(project / "model"))
    moved = project.rename(project.with_name("moved"))
    assert rerun(f"run={moved / 'run'}")[0] == 0
    run = (moved / "run").rename(moved.with_name("alone"))
    status, said = rerun(f"run={run}")
    assert status == 1 and "inputs=FOLDER" in said

    save_tiny_model("llama", moved / "model", seed=1)
    arguments = [f"run={run}", "inputs=../moved", "output=again"]
    status, said = rerun(*arguments)
    assert status == 1 and "The model has changed" in said
    texts = (moved / "texts.csv").read_text()
    (moved / "texts.csv").write_text(texts.replace("39", "93"))
    status, said = rerun(*arguments, f"model={tiny_model('llama')}")
    assert status == 1 and "The data have changed" in said and not Path("again").exists()
    (moved / "texts.csv").write_text(texts)
    assert rerun(*arguments, f"model={tiny_model('llama')}")[0] == 0


def test_the_commit_and_the_dtype_are_pinned(project, tmp_path, tiny_model, rerun, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    repository, old, new = tmp_path / "hub/models--owner--model", "a" * 40, "b" * 40
    shutil.copytree(tiny_model("llama"), repository / "snapshots" / old)
    save_tiny_model("llama", repository / "snapshots" / new, seed=1)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(old)
    run = of_texts(project / "run", {"name": "owner/model", "dtype": "bfloat16"})
    # As a GPU leaves it.
    edit(
        run / "run.json", lambda old: old["settings"]["model"].update(dtype="auto", device="cuda:9")
    )
    (repository / "refs/main").write_text(new)
    status, said = rerun(f"run={run}", "output=again")
    assert status == 0 and "model.device was cuda:9, and is auto." in said, said
    provenance = affexp.Result.load("again").outcome.provenance
    assert (provenance["model_commit"], provenance["dtype"]) == (old, "bfloat16")


def test_anew_is_used_exactly_if_the_run_had_it(project, rerun, monkeypatch):
    def invent(seed):
        ratings = np.random.default_rng(seed).uniform(1, 9, (2, len(LABELS)))
        table = {"word": LABELS, "valence": ratings[0], "arousal": ratings[1]}
        pd.DataFrame(table).to_csv(project / "invented.csv", index=False)

    invent(0)
    without = of_vectors(project / "without")
    monkeypatch.setenv("AFFEXP_ANEW", "invented.csv")
    run = of_vectors(project / "run")
    assert rerun(f"run={without}")[0] == 0
    monkeypatch.delenv("AFFEXP_ANEW")
    assert rerun(f"run={run}")[0] == 0
    invent(1)
    status, said = rerun(f"run={run}")
    assert status == 2 and "other ratings" in said and "alignment/anew/" in said


def test_own_code_runs_only_when_it_is_trusted(project, rerun, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("rerun_step.py").write_text(OWN_STEP)
    run = of_vectors(project / "run", analysis={"steps": ["rerun_step.count"]})
    sys.path.remove(str(project))
    del sys.modules["rerun_step"]
    status, said = rerun(f"run={run}")
    assert status == 1 and "trust_remote_code=true" in said and "rerun_step" not in sys.modules
    assert rerun(f"run={run}", "trust_remote_code=true")[0] == 0
    del sys.modules["rerun_step"]


def test_a_sweep_repeats_job_by_job_with_its_own_tables(here, rerun):
    arguments = ["-m", "analysis.distance=probe,cosine", "hydra.sweep.dir=sweep"]
    assert run_here(*arguments, *features(here)) == 0
    assert rerun(f"run={here / 'sweep'}", "output=again")[0] == 0
    assert list(pd.read_csv("again/summary.csv")["analysis.distance"]) == ["probe", "cosine"]
    summary = pd.read_csv(here / "sweep/summary.csv")
    summary["zero_shot/items"] = ["<200", 180]
    summary.assign(**{"probe/classes": [6, 7]}).to_csv(here / "sweep/summary.csv", index=False)
    edit(here / "sweep/1/metrics.json", lambda old: old.update({"probe/gone": 0.5}))
    status, said = rerun(f"run={here / 'sweep'}")
    assert status == 2
    assert "analysis.distance=cosine: metric probe/gone: was 0.5, is absent" in said
    assert "the sweep: column summary.csv:probe/classes in row 2: was 7, is 6" in said
    assert "summary.csv:zero_shot/items in row 1: was absent, is 180 (1 of 2 differ)" in said


def test_a_folder_of_the_first_release_repeats(project, rerun):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(project, filter="data")
    status, said = rerun(f"run={project / 'sweep'}", "output=again")
    assert status in (0, 2) and "made by an earlier affexp" in said, said
    checks = pd.read_csv("again/rerun.csv").query("job == 'model.dtype=float32'").set_index("name")
    assert not checks.loc[["zero_shot/accuracy", "predictions.csv:answer"], "differing"].any()
    assert not checks.filter(like="dissimilarity.csv:", axis=0)["differing"].any()


def test_what_cannot_be_repeated_is_refused_with_its_reason(project, rerun):
    arrays = np.load("vectors.npz")
    affexp.analyse_features(arrays["features"], arrays["labels"], analysis=QUICK).save("run")
    for arguments, reason in [
        ([], "arrays in memory"),
        (["tolerance=nan"], "should be a number"),
        (["readings=old"], "new or cached"),
        ([f"run={project}"], "holds no finished run"),
        ([f"run={project / 'absent'}"], "is not a folder"),
    ]:
        status, said = rerun(f"run={project / 'run'}", *arguments)
        assert status == 1 and reason in said
    assert not list(Path().iterdir())

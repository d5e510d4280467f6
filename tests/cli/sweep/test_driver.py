"""Whole commands, run in this process."""

import gc
import json
import weakref

import pandas as pd
import pytest
import yaml

from affexp.api.running import release
from affexp.errors import AffexpError
from affexp.lm import loading
from affexp.settings import CONF
from tests.support.commands import (
    corpus,
    features,
    job_folders,
    metrics_of,
    run_here,
    runs_in,
    statuses,
)


@pytest.fixture
def stand_ins(here, tiny_model):
    """Arguments under which tiny models answer to the names of the paper's."""
    (here / "own" / "model").mkdir(parents=True)
    for name, architecture in {"gemma": "gemma2", "mistral": "mistral", "llama": "llama"}.items():
        preset = yaml.dump({"name": tiny_model(architecture)})
        (here / "own" / "model" / f"{name}.yaml").write_text(preset)
    release()
    return ["--config-dir", "own", *corpus(here, 40)]


def summary_of(folder):
    (path,) = folder.glob("multirun/*/*/summary.csv")
    return pd.read_csv(path)


def test_a_sweep_loads_each_model_once_and_a_repeat_loads_none(here, stand_ins, capsys):
    arguments = ["-m", "protocol.pooling=text,last", "model=gemma,mistral", *stand_ins]
    assert run_here(*arguments) == 0
    assert capsys.readouterr().err.count("Loading ") == 2
    release()
    assert run_here(*arguments) == 0
    assert run_here(*arguments[:2], "model=gemma", *stand_ins, "cache=false") == 0
    assert "Loading " not in capsys.readouterr().err

    results = metrics_of(here)
    assert results[:4] == results[4:8] and all(one in results[:4] for one in results[8:])
    assert results[0] != results[1]
    again = [json.loads((job / "metrics.json").read_text()) for job in job_folders(here)[4:]]
    assert [metrics["time/extract_s"] for metrics in again] == [0] * 6
    child = next(
        r for r in runs_in(here) if r.data.tags["title"] == "protocol.pooling=last, model=gemma"
    )
    assert child.data.params["model"] == "gemma"
    assert child.data.tags["provenance.model_commit"]
    assert child.data.tags["provenance.swept"] == "protocol.pooling=last, model=gemma"
    assert child.data.tags["provenance.sweep_report"] == "../report.html"


@pytest.mark.parametrize("path", sorted(CONF.glob("experiment/[ap]*.yaml")), ids=lambda p: p.stem)
def test_each_preset_runs(path, here, stand_ins):
    ((key, values),) = yaml.safe_load(path.read_text())["hydra"]["sweeper"]["params"].items()
    data = stand_ins if key in ("model", "protocol") else features(here, items=60)
    others = [argument for argument in data if not argument.startswith(f"{key}=")]
    assert run_here(f"experiment={path.stem}", *others) == 0
    assert summary_of(here)[key].astype(str).tolist() == values.split(",")
    assert len(metrics_of(here)) == len(values.split(","))
    assert runs_in(here)[0].data.tags["title"] == f"sweep: {path.stem}"


def test_all_problems_are_listed_once_before_any_job_starts(here, stand_ins, capsys):
    paths = "dataset.path=texts.csv,absent.csv"
    assert run_here("-m", *stand_ins, paths, "model=gemma,hf", "seed=0,1") == 1
    message = capsys.readouterr().err
    assert message.count("model=hf needs model.name") == 1
    assert message.count("\n  (in ") == 2
    assert "absent.csv" in message
    assert "Loading" not in message
    assert not (here / "multirun").exists()


@pytest.mark.parametrize("error", [AffexpError, ZeroDivisionError])
def test_a_failed_job_frees_its_model_and_the_others_go_on(
    error, here, stand_ins, monkeypatch, capsys
):
    from affexp.cli.sweep.job import run

    networks = []

    def fail_first(study):
        if study.settings.seed == 0:
            model = study.prompted.load()
            networks.append(weakref.ref(model.network))
            raise error("planted fault")
        gc.collect()
        assert networks[0]() is None
        assert not loading._loaded
        return run(study)

    monkeypatch.setattr("affexp.cli.sweep.job.run", fail_first)
    assert run_here("-m", "seed=0,1", "model=gemma", *stand_ins) == 1
    message = capsys.readouterr().err
    assert message.index("FAILED seed=0") < message.index("Starting seed=1")
    assert ("Traceback" in message) == (error is ZeroDivisionError)
    assert statuses(here) == ["FAILED", "FAILED", "FINISHED"]
    assert "planted fault" in runs_in(here)[1].data.tags["error"]
    assert "planted fault" in summary_of(here).to_csv()


def test_slurm_without_a_server_stops_early_with_advice(here, capsys):
    assert run_here("hydra/launcher=submitit_slurm", *features(here)) == 1
    assert "mlflow server --host" in capsys.readouterr().err
    assert not (here / "multirun").exists()


def test_a_chosen_folder_is_used_whatever_its_name(here):
    assert run_here(*features(here), "hydra.run.dir='it\\'s, \\${odd} é'") == 0
    assert (here / "it's, ${odd} é" / "metrics.json").exists()


def test_other_processes_of_accelerate_share_the_reading_of_matched_models(stand_ins, monkeypatch):
    read = []
    monkeypatch.setattr("affexp.cli.sweep.driver.process_share", lambda: (1, 2))
    monkeypatch.setattr(
        "affexp.study.extraction.Extraction.read_share",
        lambda extraction: read.append(extraction.key),
    )
    assert run_here("model=gemma", "analysis.match_models=[gemma,mistral]", *stand_ins) == 0
    assert run_here("-m", "model=gemma,mistral", *stand_ins) == 0
    assert read[:2] == read[2:] and len(set(read)) == 2

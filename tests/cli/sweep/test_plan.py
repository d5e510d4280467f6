import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hydra.core.config_store import ConfigStore

from affexp.cli.main import argument_parser
from affexp.cli.sweep.launch import by_model, readers_first
from affexp.cli.sweep.plan import planned
from affexp.errors import AffexpError
from affexp.settings import CONF, make_settings
from tests.support.commands import run_here


def plan_of(*arguments):
    with planned(argument_parser().parse_intermixed_args(arguments), arguments) as plan:
        return plan


def settings_of(*arguments):
    (job,) = plan_of(*arguments).jobs
    return job.settings


def test_the_command_line_and_the_api_compose_the_same_settings():
    assert settings_of() == make_settings()
    assert settings_of("protocol=paper", "model=gemma", "seed=3") == make_settings(
        3, protocol="paper", model="gemma"
    )


@pytest.mark.parametrize("argument", ["--help", "analysis.permutations=abc"])
def test_help_and_mistakes_need_no_slow_import(argument, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "affexp", argument]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "hydra" in imported
    assert not imported & {"torch", "transformers", "mlflow", "pandas"}
    assert result.returncode == (argument != "--help")
    assert not list(tmp_path.iterdir())


def test_help_fits_a_screen_and_names_every_preset(capsys):
    assert run_here("--help") == 0
    text = capsys.readouterr().out
    assert len(text.splitlines()) <= 24
    assert {path.stem for path in CONF.glob("*/*.yaml")} <= set(text.split())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["model=gemmma"], "There is no model=gemmma. Use distilbert"),
        (["analysis.distanc=cosine"], "Did you mean analysis.distance? The keys of analysis are"),
        (["isomap_k=3"], "Did you mean analysis.isomap_k?"),
        (["+analysis.colour=red"], "analysis.colour is not a known key"),
        (["protocol.pooling=mean"], "should be 'text', 'prompt'"),
        (["analysis.layers=[1,2"], "Cannot read the argument 'analysis.layers=[1,2'"),
        (["seed=1,2"], "Add -m"),
        (["seed=${nowhere}"], "'nowhere' not found"),
        (["-m", "analysis.isomap_k=3,x"], "(in job 1)"),
        (["-m", "experiment=demo,paper"], "must be run on its own"),
        (["-m", "seed=0,1", "hydra.sweep.subdir=same"], "a folder of its own"),
        (["--config-dir", "nowhere"], "is not a folder"),
        (["prompt.cue=Emoción:,Emotion:"], "Add -m"),
        (["dataset.label_map={1.10:joy}"], "would read the name 1.10 in dataset.label_map as 1.1"),
        (["--cfg", "job", "model=gemmma"], "There is no model=gemmma"),
        (["-m", "--cfg", "job"], "either --multirun or --cfg"),
        (["--run", "experiment=paper"], "Leave out --run"),
        (["--config-dir", ".", "--config-path", "."], "not both"),
        (["--experimental-rerun", "config.pickle"], "not supported"),
        (["--resolve"], "needs --cfg"),
        (["--package", "model"], "needs --cfg"),
        (["hydra.job.chdir=true"], "not supported"),
        (["hydra.output_subdir=.hydra"], "not supported"),
        (["hydra.verbose=true"], "hydra/job_logging=stdout"),
        (["+hydra.sweeper.params.seed='0,1'"], "write -m seed=0,1"),
        (["hydra.job.env_copy=[ABSENT_VARIABLE]"], "'ABSENT_VARIABLE', which is not set"),
    ],
)
def test_a_mistake_gets_a_short_answer(arguments, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run_here(*arguments) == 1
    message = capsys.readouterr().err
    assert expected in message
    assert len(message.splitlines()) <= 2
    assert not list(tmp_path.iterdir())


def test_a_problem_of_every_job_is_listed_once(capsys):
    assert run_here("-m", "seed=0,1,2", "analysis.alpha=2") == 1
    assert capsys.readouterr().err.count("analysis.alpha") == 1


def test_a_missing_launcher_names_its_extra(monkeypatch, capsys):
    plan_of()
    monkeypatch.delitem(ConfigStore.instance().repo["hydra"]["launcher"], "submitit_slurm.yaml")
    assert run_here("hydra/launcher=submitit_slurm") == 1
    assert 'pip install ".[slurm]"' in capsys.readouterr().err


def test_mappings_templates_and_odd_paths_need_no_plus_or_quotes():
    template = "[INST] Pick one, it's easy: {labels}\nText = {text} (\\${x})"
    settings = settings_of(
        "dataset.label_map={mad:anger,very happy:joy,other:null}",
        "prompt.label_words.joy=alegría",
        "norms.words={pride:proud}",
        f"prompt.template={template}",
        "dataset.path=données (1).csv",
    )
    assert settings.dataset.label_map == {"mad": "anger", "very happy": "joy", "other": None}
    assert settings.prompt.label_words == {"joy": "alegría"}
    assert settings.norms.words == {"pride": "proud"}
    assert settings.prompt.template == template.replace("\\$", "$")
    assert settings.dataset.path == "données (1).csv"


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("prompt.cue", "Emoción:,Emotion:", ["Emoción:", "Emotion:"]),
        ("prompt.cue", "it's:,[INST,'a,b'", ["it's:", "[INST", "a,b"]),
        ("prompt.cue", r"[Emotion],é\,b", ["[Emotion]", "é,b"]),
        ("dataset.path", "é.csv,split=train/a.csv", ["é.csv", "split=train/a.csv"]),
        ("dataset.path", "1_000,data(1),null", ["1_000", "data(1)", None]),
        ("dataset.path", "[é.csv, 1.10],[1] b.csv", [("é.csv", "1.10"), "[1] b.csv"]),
        ("model.revision", "choice(1234e56,true)", ["1234e56", "true"]),
        (
            "dataset.label_map",
            "{1:alegría,b:1e3},{a:null}",
            [{"1": "alegría", "b": "1e3"}, {"a": None}],
        ),
        ("analysis.permutations", "1_000,20", [1000, 20]),
        ("analysis.max_rank", "range(1,3)", [1, 2]),
    ],
)
def test_each_swept_value_is_read_as_it_was_typed(key, typed, meant):
    section, name = key.split(".")
    jobs = plan_of("-m", f"{key}={typed}").jobs
    assert [getattr(getattr(job.settings, section), name) for job in jobs] == meant
    for job, value in zip(jobs, meant, strict=True):
        assert not isinstance(value, str) or job.swept == {key: value}


@pytest.mark.parametrize("flags", [(), ("-m",)])
@pytest.mark.parametrize(
    ("key", "name"), [("hydra.run.dir", "2027.10"), ("hydra.sweep.dir", "~/é,b")]
)
def test_either_key_places_either_kind_of_command(flags, key, name):
    assert plan_of(*flags, f"{key}={name}").folder == Path(name).expanduser().absolute()


@pytest.mark.parametrize("flag", ["--config-path", "--config-dir"])
def test_the_config_is_shown_with_the_users_presets_and_without_secrets(
    flag, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own/model").mkdir(parents=True)
    (tmp_path / "own/model/mine.yaml").write_text("name: my/model")
    secrets = ["dataset.path=https://ada:hunter2@127.0.0.1/x", "hydra.job.env_set.HF_TOKEN=hunter2"]
    assert run_here(flag, "own", "model=mine", *secrets, "--cfg", "all") == 0
    shown = capsys.readouterr().out
    assert yaml.safe_load(shown)["model"]["name"] == "my/model"
    assert "hunter2" not in shown


def test_a_presets_sweep_is_not_dropped_for_want_of_a_flag(tmp_path):
    (tmp_path / "experiment").mkdir()
    preset = "# @package _global_\nhydra: {sweeper: {params: {seed: '0,1'}}}"
    (tmp_path / "experiment/mine.yaml").write_text(preset)
    arguments = ["experiment=mine", f"--config-dir={tmp_path}"]
    with pytest.raises(AffexpError, match="Add -m"):
        plan_of(*arguments)
    assert [len(plan_of(flag, *arguments).jobs) for flag in ("-m", "--run")] == [2, 1]


def test_a_users_presets_are_found_and_win(tmp_path):
    (tmp_path / "model").mkdir()
    for name in ("gemma", "mine"):
        (tmp_path / "model" / f"{name}.yaml").write_text(yaml.dump({"name": f"my/{name}"}))
    jobs = plan_of("model=gemma,mine,gpt2", "--config-dir", str(tmp_path), "-m").jobs
    names = [job.settings.model.name for job in jobs]
    assert names == ["my/gemma", "my/mine", make_settings(model="gpt2").model.name]


def test_the_robustness_preset_varies_only_what_one_reading_serves():
    jobs = plan_of("experiment=robustness").jobs
    assert len({job.settings.model_dump_json() for job in jobs}) == 36
    assert len({job.settings.model_dump_json(exclude={"analysis", "seed"}) for job in jobs}) == 1


def test_the_paper_preset_is_the_papers_and_yields_to_the_user():
    jobs = plan_of("experiment=paper").jobs
    assert [job.settings for job in jobs] == [
        make_settings(model=model, protocol="paper", analysis="full")
        for model in ("gemma", "mistral", "llama")
    ]
    assert settings_of("experiment=paper", "model=gpt2", "protocol=robust") == make_settings(
        model="gpt2", analysis="full"
    )


def test_commands_of_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    single, sweep = plan_of(), plan_of("-m")
    assert single.folder != sweep.folder
    assert single.jobs[0].folder == single.folder
    assert sweep.jobs[0].folder == sweep.folder / "0"
    assert single.folder.parents[1] == sweep.folder.parents[1] == tmp_path / "multirun"


def test_jobs_are_ordered_for_few_loads():
    jobs = plan_of("-m", "seed=0,1", "model=gemma,gpt2").jobs

    def order(some):
        return [f"{job.swept['model']}{job.swept['seed']}" for job in some]

    assert order(by_model(jobs)) == ["gemma0", "gemma1", "gpt20", "gpt21"]
    assert order(readers_first(by_model(jobs))) == ["gemma0", "gpt20", "gemma1", "gpt21"]


@pytest.mark.parametrize(("gpus", "workers"), [(0, 2), (1, 1), (8, 8)])
def test_launchers_come_with_limits(gpus, workers, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("torch.cuda.device_count", lambda: gpus)
    assert plan_of("hydra/launcher=joblib").config.hydra.launcher.n_jobs == workers
    assert plan_of("hydra/launcher=submitit_local").config.hydra.sweeper.max_batch_size == workers


def test_the_slurm_preset_requeues_and_implies_a_sweep():
    plan = plan_of("hydra/launcher=submitit_slurm", "hydra.launcher.mem_gb=7")
    launcher = plan.config.hydra.launcher
    assert plan.is_sweep
    assert launcher.additional_parameters.requeue
    assert launcher.max_num_timeout > 0
    assert launcher.mem_gb == 7

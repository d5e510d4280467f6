"""Real processes that are stopped, starved or run side by side end as an undisturbed one does."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from affexp.cache import Cache, Entry
from affexp.cache.claims import claiming
from affexp.study.extraction import SHARD_ITEMS
from affexp.study.shards import own_shards
from tests.support.commands import (
    Command,
    corpus,
    features,
    free_port,
    metrics_of,
    run_here,
    runs_in,
    statuses,
    with_empty_store,
)

SEEDS = ("-m", "seed=0,1")
TEXTS = 2 * SHARD_ITEMS + 100


@dataclass
class Baseline:
    arguments: list
    metrics: list
    readings: Path

    @property
    def entry(self):
        """Where the readings go in the cache of the current test."""
        return Cache().entry("readings", self.readings.name)

    def hold_second_shard(self):
        """A reading gets as far as this claim, so it can be caught at a known point."""
        _, *later = own_shards(Entry(self.readings))
        return claiming(self.entry, lambda: [text for one in later for text in one.hashes], TEXTS)

    def has_first_shard(self):
        return any(own_shards(self.entry))


@pytest.fixture(scope="module")
def baseline(tmp_path_factory, tiny_model):
    folder = with_empty_store(tmp_path_factory.mktemp("baseline"))
    arguments = [*corpus(folder, TEXTS), "model=hf", f"model.name={tiny_model('llama')}"]
    command = Command(folder, *SEEDS, *arguments, AFFEXP_CACHE=folder / "cache")
    assert command.wait() == 0, command.output
    (readings,) = (folder / "cache" / "readings").iterdir()
    metrics = metrics_of(folder)
    assert metrics[0] != metrics[1]
    return Baseline(arguments, metrics, readings)


def finish(folder, *arguments):
    command = Command(folder, *arguments)
    assert command.wait() == 0, command.output
    return command.output


def test_sigkill_is_resumed_and_its_runs_are_closed_but_not_while_they_live(here, baseline):
    with baseline.hold_second_shard():
        doomed = Command(here, *SEEDS, *baseline.arguments)
        doomed.wait_until(baseline.has_first_shard)
        assert run_here(*features(here), "hydra.run.dir=other") == 0
        assert statuses(here) == ["RUNNING", "RUNNING", "FINISHED"]
        doomed.process.kill()
        doomed.wait()
    output = finish(here, *SEEDS, *baseline.arguments)
    assert f"Reading {TEXTS - SHARD_ITEMS:,} texts" in output
    assert metrics_of(here) == baseline.metrics
    assert statuses(here) == ["KILLED"] * 2 + ["FINISHED"] * 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_sweep_leaves_a_summary_and_no_running_run(number, here, baseline):
    with baseline.hold_second_shard():
        command = Command(here, *SEEDS, *baseline.arguments)
        command.wait_until(baseline.has_first_shard)
        command.process.send_signal(number)
        assert command.wait() == 128 + number
    assert "Traceback" not in command.output
    assert statuses(here) == ["KILLED"] * 3
    assert "interrupted" in next(here.rglob("summary.csv")).read_text()
    assert f"This resumes it:\npython -m affexp {' '.join(SEEDS)}" in command.output


def test_a_truncated_and_an_altered_shard_are_noticed_and_redone(here, baseline):
    folder = shutil.copytree(baseline.readings, baseline.entry.folder)
    first, _, last = sorted(folder.glob("*.safetensors"))
    os.truncate(first, 1000)
    altered = bytearray(last.read_bytes())
    altered[len(altered) // 2] ^= 1
    last.write_bytes(altered)
    output = finish(here, *baseline.arguments)
    assert output.count("is damaged") == 2
    assert f"Reading {TEXTS - SHARD_ITEMS:,} texts" in output
    assert metrics_of(here) == baseline.metrics[:1]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_is_a_clear_error_and_resumable(here, baseline):
    with baseline.hold_second_shard():
        command = Command(here, *baseline.arguments)
        command.wait_until(baseline.has_first_shard)
        command.process.rlimit(psutil.RLIMIT_FSIZE, (50_000, 50_000))
    assert command.wait() == 1
    assert "Free some disk space" in command.output
    assert "Traceback" not in command.output
    assert f"Reading {TEXTS - SHARD_ITEMS:,} texts" in finish(here, *baseline.arguments)
    assert metrics_of(here) == baseline.metrics[:1]
    *stopped, resumed = statuses(here)
    assert stopped in (["FAILED"], ["KILLED"]) and resumed == "FINISHED"


def test_eight_commands_share_a_fresh_store_and_cache(tmp_path, baseline):
    commands = [Command(tmp_path, *baseline.arguments) for _ in range(8)]
    assert [command.wait() for command in commands] == [0] * 8, [c.output for c in commands]
    assert sum(command.output.count("Loading ") for command in commands) == 1
    assert metrics_of(tmp_path) == baseline.metrics[:1] * 8
    assert statuses(tmp_path) == ["FINISHED"] * 8


def test_joblib_finishes_even_after_a_process_is_killed(here, baseline):
    with baseline.hold_second_shard():
        command = Command(here, *SEEDS, *baseline.arguments, "hydra/launcher=joblib")
        command.wait_until(baseline.has_first_shard)
        workers = [child for child in command.process.children() if "Loky" in str(child.cmdline())]
        assert len(workers) == 2
        workers[0].kill()
        command.wait_until(lambda: "A process died" in command.output)
    assert command.wait() == 0, command.output
    assert metrics_of(here) == baseline.metrics
    assert statuses(here) == ["FINISHED"] * 3


def test_submitit_local_reads_once(here, baseline):
    output = finish(here, *SEEDS, *baseline.arguments, "hydra/launcher=submitit_local")
    assert "Finished seed=1" in output
    assert sum(log.read_text().count("Reading 2,") for log in here.rglob("*_log.out")) == 1
    assert metrics_of(here) == baseline.metrics
    parent, *children = runs_in(here)
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 2


def test_accelerate_splits_a_reading_that_one_process_began(here, baseline):
    shutil.copytree(baseline.readings, baseline.entry.folder)
    for shard in baseline.entry.parts()[1:]:
        baseline.entry.discard(shard)
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += ["--num_processes", "2", "--main_process_port", str(free_port())]
    result = subprocess.run(
        [*launch, "-m", "affexp", *baseline.arguments], capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stderr
    assert sum(len(shard.hashes) for shard in own_shards(baseline.entry)) == TEXTS
    assert metrics_of(here) == baseline.metrics[:1]
    assert statuses(here) == ["FINISHED"]


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_workers_match_the_models_of_the_users_presets(launcher, here, tiny_model):
    (here / "own" / "model").mkdir(parents=True)
    (here / "own" / "model" / "gemma.yaml").write_text(f"name: {tiny_model('gpt2')}")
    own = ["model=hf", f"model.name={tiny_model('llama')}", "analysis.match_models=[gemma]"]
    # With one job at a time, joblib would stay in the first process.
    jobs = SEEDS if launcher == "joblib" else ()
    finish(here, *jobs, *own, *corpus(here, 40), f"hydra/launcher={launcher}", "--config-dir=own")
    read = [path.read_text() for path in Cache().root.glob("readings/*/description.txt")]
    assert sorted(tiny_model("gpt2") in description for description in read) == [False, True]

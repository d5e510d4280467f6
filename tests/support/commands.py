"""Run `python -m affexp` in this process or in real ones, and look at what it leaves."""

import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import chdir, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from affexp.cli.main import execute, main

LABELS = ("anger", "fear", "joy", "love", "pride", "sadness")
QUICK = ("analysis=geometry", "analysis.permutations=19", "analysis.max_rank=2")

# Real processes are forked from one that has done the slow imports.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__, "affexp.cli.sweep.driver", "affexp.lm.reader"])


def features(folder, items=30, layers=2):
    """The arguments of a quick run on planted vectors."""
    draw = np.random.default_rng(0)
    gold = np.repeat(np.arange(len(LABELS)), items)
    means = draw.normal(size=(len(LABELS), 6))
    vectors = means[gold] + draw.normal(size=(layers, len(gold), 6))
    np.savez(folder / "vectors.npz", features=vectors, labels=np.array(LABELS)[gold])
    path = folder / "vectors.npz"
    return ["dataset=features", f"dataset.path={path}", "analysis.min_class_count=10", *QUICK]


def corpus(folder, items):
    """The arguments of a quick run on short texts, short of the model."""
    labels = [LABELS[index % 4] for index in range(items)]
    # Texts that gave their label away would saturate every metric, and so hide a difference.
    texts = [f"{label[0] * (index % 3)} {index}" for index, label in enumerate(labels)]
    pd.DataFrame({"text": texts, "label": labels}).to_csv(folder / "texts.csv", index=False)
    data = ["dataset=file", f"dataset.path={folder / 'texts.csv'}"]
    return [*data, "analysis.items=all", "analysis.min_class_count=5", "analysis.layers=-1", *QUICK]


def without_figures(monkeypatch):
    """Drawing would take most of the time of these small runs."""
    monkeypatch.setattr("affexp.report.folder.render_figures", lambda *_: [])
    monkeypatch.setattr("affexp.report.sweep.folder.sweep_pictures", lambda *_: [])


def contents(folder):
    """Every file under the folder, by name."""
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@contextmanager
def closed_pipe(monkeypatch, name):
    """sys.stdout or sys.stderr as `| true` leaves it. Closing it fails if output is pending."""
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, name, pipe)
        yield


def run_here(*arguments):
    return execute([str(argument) for argument in arguments])


class Command:
    """The command in a process of its own, started at once."""

    def __init__(self, folder, *arguments, **variables):
        descriptor, self._log = tempfile.mkstemp(".log", dir=folder)
        os.close(descriptor)
        environment = dict(os.environ) | {name: str(value) for name, value in variables.items()}
        self._process = _PROCESSES.Process(
            target=_enter, args=(folder, arguments, environment, self._log)
        )
        self._process.start()
        self.process = psutil.Process(self._process.pid)

    @property
    def output(self):
        return Path(self._log).read_text()

    def wait(self):
        self._process.join(900)
        if self._process.is_alive():
            stop(self.process)
        return self._process.exitcode

    def wait_until(self, condition):
        wait_until(lambda: condition() or not self._process.is_alive())
        assert condition(), self.output


def _enter(folder, arguments, environment, log):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["affexp", *map(str, arguments)]
    without_figures(pytest.MonkeyPatch())
    try:
        main()
    finally:
        # Unlike a plain process, this one would wait for joblib's idle workers before it exits.
        for child in multiprocessing.active_children():
            child.terminate()


def wait_until(condition):
    deadline = time.monotonic() + 900
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for one in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                one.kill()


def job_folders(folder):
    return sorted(path.parent for path in folder.glob("multirun/**/.hydra"))


def metrics_of(folder):
    """Each finished job's metrics and per-layer table, without the times."""
    return [
        (
            {
                name: value
                for name, value in json.loads((job / "metrics.json").read_text()).items()
                if not name.startswith("time/")
            },
            (job / "layers.csv").read_text(),
        )
        for job in job_folders(folder)
        if (job / "metrics.json").exists()
    ]


def client_of(folder):
    from mlflow import MlflowClient

    return MlflowClient(folder if isinstance(folder, str) else f"sqlite:///{folder}/mlflow.db")


def runs_in(folder):
    """The runs of a working folder, or of a server's address, oldest first."""
    client = client_of(folder)
    experiment = client.get_experiment_by_name("affexp")
    if experiment is None:
        return []
    return client.search_runs([experiment.experiment_id], order_by=["start_time ASC"])


def statuses(folder):
    return [run.info.status for run in runs_in(folder)]


def with_empty_store(folder):
    """Creating MLflow's tables takes seconds, so most tests start from a copy of them."""
    folder.mkdir(exist_ok=True)
    shutil.copy(Path(_empty_store().name) / "mlflow.db", folder)
    return folder


@cache
def _empty_store():
    template = tempfile.TemporaryDirectory()
    # MLflow puts the default experiment's artifacts under the working folder of this moment.
    with chdir(template.name):
        client_of(Path(template.name)).search_experiments()
    return template


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(folder, command):
    """`mlflow ui` or `mlflow server` in a folder, with no flags. Yields its address and process."""
    port = free_port()
    quiet = {
        "MLFLOW_PORT": str(port),
        "MLFLOW_WORKERS": "1",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    environment = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    server = psutil.Popen(
        [sys.executable, "-m", "mlflow", command],
        cwd=folder,
        env=environment | quiet,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    address = f"http://127.0.0.1:{port}"

    def answers():
        assert server.poll() is None, f"mlflow {command} has stopped"
        with suppress(OSError), urllib.request.urlopen(f"{address}/health"):
            return True
        return False

    try:
        wait_until(answers)
        yield address, server
    finally:
        stop(server)
        server.wait()

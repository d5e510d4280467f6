import os
import subprocess
import sys

import pytest
import scipy.linalg  # noqa: F401
import torch
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController, threadpool_info

import affexp
from affexp.threads import limit_threads, sharing_cores, usable_cores

VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS")


@pytest.fixture
def granted(monkeypatch):
    """A machine of 16 cores of which Slurm grants 4, and libraries that start 6 threads."""
    if not ThreadpoolController().select(internal_api="openblas").lib_controllers:
        pytest.skip("needs OpenBLAS")
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    threads = {"torch": 6}
    # MKL allows torch no more threads than the real cores.
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads["torch"])
    monkeypatch.setattr(torch, "set_num_threads", lambda count: threads.update(torch=count))
    limit_threads.cache_clear()
    with ThreadpoolController().select(internal_api="openblas").limit(limits=6):
        yield


def counts():
    (blas,) = {one["num_threads"] for one in threadpool_info() if one["internal_api"] == "openblas"}
    return torch.get_num_threads(), blas


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_affinity_counts(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "64")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (4, 4)),
        ({"SLURM_CPUS_PER_TASK": "8"}, (6, 6)),
        ({"SLURM_CPUS_PER_TASK": ""}, (6, 6)),
        ({"OMP_NUM_THREADS": "6"}, (6, 6)),
        ({"MKL_NUM_THREADS": "6"}, (6, 4)),
        ({"OPENBLAS_NUM_THREADS": "6"}, (4, 6)),
    ],
)
def test_threads_are_only_lowered_and_never_the_users(granted, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    limit_threads()
    assert counts() == expected
    torch.set_num_threads(9)
    limit_threads()
    assert torch.get_num_threads() == 9


@pytest.mark.parametrize(
    ("variables", "expected"),
    [({}, "2222"), ({"OMP_NUM_THREADS": "3"}, "3333"), ({"MKL_NUM_THREADS": "3"}, "2322")],
)
def test_parallel_jobs_share_the_granted_cores(granted, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    before = dict(os.environ)
    with sharing_cores(1):
        assert os.environ == before
    with sharing_cores(2):
        assert "".join(Parallel(2)(delayed(os.getenv)(name) for name in VARIABLES)) == expected
    assert os.environ == before


def test_a_run_from_python_keeps_to_the_granted_cores(granted):
    affexp.analyse_features(torch.eye(20), ["a", "b"] * 10, analysis={"steps": []})
    assert counts() == (4, 4)


@pytest.mark.parametrize(("policy", "spins"), [({}, "3000"), ({"OMP_WAIT_POLICY": "passive"}, "0")])
def test_a_command_shortens_openmps_spinning_unless_the_user_has_chosen(policy, spins):
    own = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    shown = subprocess.run(
        [sys.executable, "-c", "import affexp.cli.main, torch"],
        env=own | policy | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
    ).stderr
    if "GOMP_SPINCOUNT" not in shown:
        pytest.skip("needs GNU OpenMP")
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown

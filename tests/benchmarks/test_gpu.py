import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch

from affexp.lm.reader import Reader
from affexp.numerics.logistic import pairs
from benchmarks.gpu import __main__ as command
from benchmarks.gpu.equality import Check
from benchmarks.gpu.workload import GEMMA_2_9B, random_gemma

TINY = ["--device", "cpu", "--tiny"]
BARE = """
import runpy, sys
sys.modules.update(hydra=None, omegaconf=None, mlflow=None)
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(9))
runpy.run_module("benchmarks.gpu", run_name="__main__")
"""


def test_the_checks_pass_without_network_hydra_or_mlflow(monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", BARE, *TINY], cwd=root, text=True)
    assert "All 12 checks passed" in output and "CUDA is unmeasured" in output
    assert "x batched" in output and "scikit-learn (s)" in output


def test_planted_mismatches_fail_their_own_checks(monkeypatch):
    read, fit, reads, fits = Reader.read, pairs.fit_pairs, count(), count()

    def faulty_read(*arguments):
        # The reference, float32, bfloat16 and the whole model are read in turn.
        output, turn = read(*arguments), next(reads)
        swapped = {"features": np.roll(output.features, 1, axis=1)}
        return replace(output, **[{}, {"scores": output.scores + 0.01}, swapped, swapped][turn])

    def faulty_fit(*arguments):
        found = fit(*arguments)
        return found if next(fits) else replace(found, log_odds=[-odds for odds in found.log_odds])

    monkeypatch.setattr(Reader, "read", faulty_read)
    monkeypatch.setattr(pairs, "fit_pairs", faulty_fit)
    monkeypatch.setattr(command, "probe_speed", lambda *_: [])
    monkeypatch.setattr("benchmarks.gpu.speed.beside_baselines", lambda *_: {})
    with pytest.raises(SystemExit) as stop:
        command.main(TINY)
    assert stop.value.code.removeprefix("MISMATCH: ").split("; ") == [
        "Label scores, float32",
        "Readings, bfloat16",
        "Probe log-odds, standardised",
        "Probe accuracy, standardised",
        "All blocks beside a plain pass, bfloat16",
    ]
    assert not Check("not a number", np.nan, 1).passed


def test_the_cpu_never_stands_in_for_a_missing_gpu(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="2"):
        command.main(["--tiny"])
    assert "no GPU" in capsys.readouterr().err


def test_the_model_has_the_published_number_of_weights():
    network = random_gemma(GEMMA_2_9B, "meta")
    assert network.device.type == "meta"
    # Table 2 of the Gemma 2 report (arXiv:2408.00118) leaves the embeddings out of this number.
    assert network.num_parameters(exclude_embeddings=True) == 8_324_201_984

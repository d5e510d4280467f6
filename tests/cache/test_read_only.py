import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import affexp
from affexp.cache import Cache, content_key
from affexp.cli.commands import cache as command
from affexp.errors import AffexpError
from affexp.study import extraction
from affexp.study.prompted import PromptedModel
from tests.support.permissions import read_only
from tests.support.reading import random_corpus

KEY = content_key("some entry")


@pytest.fixture
def analyse(tiny_model, monkeypatch):
    monkeypatch.setattr(extraction, "SHARD_ITEMS", 32)
    corpus = random_corpus(90, ("anger", "fear", "joy"))
    labels = np.array(corpus.labels)[corpus.gold]
    frame = pd.DataFrame({"text": corpus.texts, "label": labels, "note": range(90)})
    analysis = {"steps": ["geometry"], "permutations": 19, "min_class_count": 5, "layers": -1}
    return lambda **more: affexp.analyse(frame, tiny_model("llama"), analysis=analysis | more)


def without_model(monkeypatch):
    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))


def test_readings_are_served_and_the_rest_is_computed(analyse, monkeypatch, capsys):
    analyse(steps=[])
    without_model(monkeypatch)
    shutil.rmtree(Cache().root / "columns")
    with read_only(Cache().root):
        served = analyse()
        assert served.items["note"].tolist() == list(range(90))
    assert capsys.readouterr().err.count("is read-only") == 1
    assert not (Cache().root / "probes").exists()

    monkeypatch.setenv("AFFEXP_CACHE", str(shutil.copytree(Cache().root, f"{Cache().root}-copy")))
    assert not served.outcome.findings.layers.empty
    pd.testing.assert_frame_equal(served.outcome.findings.layers, analyse().outcome.findings.layers)


@pytest.mark.parametrize(("gone", "count"), [("readings/*/*.safetensors", 26), ("readings", 90)])
def test_missing_readings_are_refused_before_the_model_loads(analyse, monkeypatch, gone, count):
    analyse(steps=[])
    without_model(monkeypatch)
    path = max(Cache().root.glob(gone))
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    message = f"read-only, and lacks the readings of {count} of the 90 texts.*AFFEXP_CACHE"
    with read_only(Cache().root), pytest.raises(AffexpError, match=message):
        analyse()


def test_stored_parts_are_served_beside_new_ones():
    entry = Cache().entry("kind", KEY)
    for part in ("stored", "damaged"):
        entry.write(part, {"a": np.ones(2)})
    (entry.folder / "damaged.safetensors").write_bytes(b"")
    with read_only(Cache().root), entry.lock():
        for part in ("new", "damaged"):
            entry.write(part, {"a": np.zeros(2)})
        sums = {part: entry.read(part)["a"].sum() for part in entry.parts()}
    assert sums == {"damaged": 0, "new": 0, "stored": 2}


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600)])
def test_the_umask_decides_who_may_read(umask, mode):
    entry, before = Cache().entry("kind", KEY), os.umask(umask)
    try:
        entry.write("part", {"a": np.ones(2)})
    finally:
        os.umask(before)
    assert (entry.folder / "part.safetensors").stat().st_mode & 0o777 == mode


def test_an_unreadable_file_and_a_refused_pruning_are_explained(monkeypatch, capsys):
    entry = Cache().entry("kind", KEY)
    entry.write("part", {"a": np.ones(2)})
    (entry.folder / "part.safetensors").chmod(0)
    monkeypatch.setattr(sys, "argv", ["cache", "remove=all"])
    with read_only(Cache().root):
        with pytest.raises(AffexpError, match="chmod"):
            entry.has("part")
        with pytest.raises(SystemExit):
            command.main()
    assert "Cannot prune" in capsys.readouterr().err

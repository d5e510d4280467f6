import os

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# Tiny arrays gain nothing from threads, and parallel tests would fight over the cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
for name in ("AFFEXP_ANEW", "MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID"):
    os.environ.pop(name, None)

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFEXP_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """tiny_model("llama") is the folder of a random model of that real architecture."""
    from tests.support.models import save_tiny_model

    root = tmp_path_factory.mktemp("models")

    def folder(architecture):
        if not (root / architecture).exists():
            save_tiny_model(architecture, root / architecture)
        return str(root / architecture)

    return folder


@pytest.fixture(scope="session")
def tiny_scorer(tiny_model, tmp_path_factory):
    """The folder of a random sentiment classifier."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder, encoder = tmp_path_factory.mktemp("scorer"), tiny_model("distilbert")
    labels = {0: "NEGATIVE", 1: "POSITIVE"}
    AutoModelForSequenceClassification.from_pretrained(encoder, id2label=labels).save_pretrained(
        folder
    )
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def several_threads(monkeypatch):
    """Let `side_by_side` start three workers, whatever the machine allows."""
    monkeypatch.setattr("affexp.numerics.parallel._allowed_threads", lambda: 3)

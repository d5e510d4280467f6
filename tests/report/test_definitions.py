"""Whatever a run reports has a definition, and whatever has a definition is reported."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
import pytest

from affexp.analyses.geometry import umap
from affexp.analyses.similarity import compare_geometries
from affexp.api.checks import prepare
from affexp.api.running import run
from affexp.data.sources import from_frame
from affexp.report.definitions import describe, describe_claim, describe_column
from affexp.report.definitions.entries import entries, topic_titles
from affexp.report.definitions.fields import FIELD
from affexp.results import Findings, Outcome, Verdict
from affexp.settings import make_settings
from tests.support.commands import LABELS
from tests.support.definitions import never_produced, without_definition
from tests.support.metrics_page import pages
from tests.support.rated import rated_frame
from tests.support.reading import random_texts


@pytest.fixture
def full_run(tiny_model, tiny_scorer, tmp_path, monkeypatch):
    """The findings of nearly every analysis."""
    # The real UMAP takes long to compile, and any points will do.
    monkeypatch.setattr(umap, "_embed", lambda distances, *_: distances[:, :2])
    monkeypatch.setattr(umap, "find_spec", bool)
    monkeypatch.setattr(umap, "version", str)
    labels = (*LABELS, "disgust", "surprise")
    texts = random_texts(np.resize([3, 5, 9, 7, 4], 720))
    # Only classes that differ have dimensions.
    hints = zip(texts, cycle(labels), cycle([True, True, False]), strict=False)
    texts = [f"{text} {label * hinted}" for text, label, hinted in hints]
    ratings = {"Valence": np.resize([1.0, 2, 3, 5], 720), "Arousal": np.arange(720.0) % 7}
    rated_frame().to_csv(tmp_path / "second.csv")
    settings = make_settings(
        model=tiny_model("llama"),
        dataset={"name": "file", "rating_columns": list(ratings)},
        transfer={"path": tmp_path / "second.csv"},
        analysis={
            "steps": [*make_settings(analysis="full").analysis.steps, "transfer"],
            "umap": True,
            "min_class_count": 5,
            "min_pair_count": 5,
            "permutations": 19,
            "bootstrap": 19,
        },
        steering={
            "scorer": tiny_scorer,
            "samples": 2,
            "route": "both",
            "neutral": "surprise",
            "prompts": ["Write."],
            "max_new_tokens": 3,
            "strengths": [],
        },
    )
    frame = pd.DataFrame({"text": texts, "label": np.resize(labels, len(texts))} | ratings)
    return run(prepare(settings, from_frame(frame, settings.dataset))).findings


def test_a_full_run_has_exactly_what_is_defined(full_run):
    twice = [Outcome(full_run, make_settings().model_dump(), {})] * 2
    findings = full_run | compare_geometries(*twice, permutations=19)
    assert without_definition(findings) == set()
    # The emotion vectors are compared with a run of their own.
    topics = set(topic_titles()) - {"Emotion vectors"}
    further_axes = {"<effect> (<norms>)", "<effect> beyond words (<norms>)"}
    assert never_produced(findings, *topics) == further_axes

    fewer = {key: 0 for key in findings.metrics if key not in ("probe/classes", "transfer/auc_low")}
    lacking = never_produced(replace(findings, metrics=fewer), *topics)
    assert lacking - further_axes == {"probe/classes", "transfer/auc_low"}


def test_what_only_resembles_a_definition_has_none():
    metrics = {
        *("probe/new", "probe/classes_low", "alignment/new/best_r2", "isomap/trust_gain_new"),
        *("control/new/probe/classes", "control/tfidf/new", "_low"),
    }
    findings = Findings(
        dict.fromkeys(metrics, 0),
        {"new_r2": {0: 0}},
        {"classes": pd.DataFrame(columns=["items", "mean"]), "mine": pd.DataFrame(columns=["x"])},
        verdicts=(Verdict("sarcasm", True, ""),),
    )
    assert without_definition(findings) == metrics | {
        "layer/new_r2",
        "mean",
        "mine",
        "x",
        "sarcasm",
    }


@pytest.mark.parametrize(
    ("key", "name", "value", "shown"),
    [
        ("alignment/nrc_vad/best_r2", "Best alignment R² (NRC-VAD)", 0.53211, "0.532"),
        ("zero_shot/accuracy_high", "Zero-shot accuracy, upper end", 0.25, "25.0%"),
        ("zero_shot/items", "Items read", 45446, "45,446"),
        ("shape/anew/concreteness_p", "Concreteness p (ANEW)", 1 / 2001, "0.0005"),
        ("shape/anew/valence_r_p", "p of the best held-out valence r (ANEW)", 1, "1"),
        ("ratings/v/r", "Held-out r of v (valence)", 0.5, "0.500"),
        ("ratings/<norms>/items", "Texts rated for <norms>", 30, "30"),
        ("control/tfidf/probe/peak_accuracy", "TF-IDF control: Peak pair accuracy", 0.5, "50.0%"),
        ("mine/score", "mine/score", 1 / 3, "0.33333"),
    ],
)
def test_a_key_gives_its_name_and_its_format(key, name, value, shown):
    assert (describe(key).name, describe(key).show(value)) == (name, shown)


def test_the_closest_definition_counts():
    assert "beyond valence and arousal" in describe_claim("concreteness", "custom").name
    assert describe_claim("concreteness beyond words", "custom").name.startswith("Concreteness is")
    assert describe_claim("valence", "anew") == describe_claim("valence")
    assert describe_column("ratings_plane", "valence").name == "Predicted valence"
    assert describe_column("norms", "label").name == "Label"


def test_names_stand_alone_and_use_only_their_keys_fields():
    for per_layer in (False, True):
        names = [e.name for e in entries("metric") if e.key.startswith("layer/") == per_layer]
        assert len(set(names)) == len(names)
    tables = entries("table")
    columns = [column for table in tables for column in table.columns]
    for entry in (*entries("metric"), *entries("claim"), *tables, *columns):
        fields = set(FIELD.findall(entry.key))
        assert fields >= set(FIELD.findall(entry.name + entry.label + entry.text)), entry.key


def test_the_reference_is_up_to_date():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run python -m tests.support.metrics_page"

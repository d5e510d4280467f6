from dataclasses import replace

import numpy as np
import pytest

import affexp
from affexp.report.export.methods import run_methods
from affexp.report.export.prose import as_markdown
from affexp.report.export.tables import run_tables
from tests.support.commands import features
from tests.support.rated import rated_frame

ONLY_READ = {"steps": []}


def methods(run):
    return as_markdown(run_methods(run))


@pytest.fixture
def run_of(tiny_model):
    def run(architecture="llama", dataset=None, **sections):
        frame, model = rated_frame(45), tiny_model(architecture)
        return affexp.analyse(frame, model, dataset=dataset or {}, **sections).outcome

    return run


def test_the_paragraph_has_the_runs_own_settings(run_of):
    analysis = {"steps": ["geometry", "shape", "ratings"], "distance": "cosine", "layers": -1}
    analysis |= {"probe_c": 0.3, "permutations": 23, "alpha": 0.1, "min_class_count": 7}
    dataset = {"rating_columns": ["Valence"], "mask_emotion_words": True}
    protocol = {"folds": 3, "pooling": "last", "debias": False, "standardize": False}
    run = run_of(seed=4, dataset=dataset, analysis=analysis, protocol=protocol)
    text = methods(run)
    said = ["45 texts", "masked", "within its chat template", "last token", "layer 2 of 3"]
    said += ["at least 7 items", "3 of the 3 classes, with 15 items each", "C = 0.3"]
    said += ["0 for the label orders"]
    said += ["unstandardised", "in 3 folds", "cosine distance", "rating `valence`", "was 4 for"]
    assert [one for one in said if one not in text] == []
    # These were asked for, but three classes are too few. The rest was not asked for.
    unsaid = ["Procrustes", "Isomap", "randomisation", "Glasgow", "bootstrap", "subtracted"]
    unsaid += ["steer", "confidence", "controls", "commit", run.settings["model"]["name"]]
    assert [one for one in unsaid if one in text] == []

    metrics, table = run.findings.metrics, run_tables(run)["metrics"]
    low, high = (metrics[f"ratings/valence/r_{end}"] for end in ("low", "high"))
    assert f"{low:.3f} to {high:.3f}".replace("-", "$-$") in table and r"90\% interval" in table

    own = {"metrics": metrics | {"umap/trust": 1}, "own_metrics": {"my.step": ("umap/trust",)}}
    text = methods(replace(run, findings=replace(run.findings, **own)))
    assert "`my.step`" in text and "UMAP" not in text


@pytest.mark.parametrize(
    ("architecture", "sections", "said", "unsaid"),
    [
        ("llama", {"protocol": "paper"}, "`Emotion:`, with no chat template", "subtracted"),
        ("llama", {"protocol": "bare"}, "alone, with no chat template", "answer"),
        # The settings ask for a chat template and a prompt, which these models do not get.
        ("gpt2", {}, "`Emotion:`, with no chat template", "within"),
        ("distilbert", {}, "It read each text alone.", "Classify"),
    ],
)
def test_the_prompt_is_the_one_that_the_model_saw(run_of, architecture, sections, said, unsaid):
    text = methods(run_of(architecture, analysis=ONLY_READ, **sections))
    assert said in text and unsaid not in text and "probe " not in text


def test_samples_stand_in_words_and_every_seed_are_named(tmp_path):
    with np.load(features(tmp_path)[1].partition("=")[2]) as arrays:
        run = affexp.analyse_features(
            arrays["features"],
            arrays["labels"],
            dataset={"max_per_class": 25, "seed": 3},
            norms={"words": {"joy": "happy"}},
            analysis={"steps": ["geometry"], "permutations": 19, "items_per_class": 20}
            | {"min_class_count": 10},
        ).outcome
    said = ["capped at a random 20 items", "3 for the corpus's sample", "`happy` stood for `joy`"]
    said += ["level 0.05 and intervals at 95%"]
    assert [one for one in said if one not in methods(run)] == []

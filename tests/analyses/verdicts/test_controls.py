from dataclasses import replace

import numpy as np
import pytest

from affexp.analyses.geometry.separability import separability
from affexp.analyses.verdicts import baselines, controls
from affexp.data.corpus import Corpus
from affexp.report.figures.controls import draw_controls
from tests.support.worlds import plane_study

ACCURACY = "probe/peak_accuracy"


def text_study(signal, telling, **options):
    """A share `telling` of the texts names its label. Lengths and embeddings say nothing."""
    study = plane_study(classes=6, items=30, layers=2, signal=signal, **options)
    readings, draw = study.readings, np.random.default_rng(1)
    texts = tuple(
        f"{readings.labels[label] if draw.random() < telling else 'so'} w{draw.integers(9)}"
        for label in readings.gold
    )
    embeddings = draw.normal(size=(len(texts), 4)).astype("f4")
    study = replace(study, source=Corpus(texts, readings.labels, readings.gold))
    vars(study)["readings"] = replace(
        readings,
        texts=texts,
        embeddings=lambda: embeddings,
        text_tokens=draw.integers(1, 30, len(texts)),
    )
    return study


def test_a_model_that_knows_more_than_the_words_beats_them():
    found = controls.analyse(text_study(signal=3, telling=0, errors=0.1))
    for name in controls.CONTROLS:
        assert found.metrics[f"control/{name}/{ACCURACY}"] == pytest.approx(0.5, abs=0.1)
    table = found.tables["controls"].set_index(["features", "metric"])["value"]
    lead = f"control/tfidf/{ACCURACY}_lead"
    assert found.metrics[lead] == pytest.approx(table["model", ACCURACY] - table["tfidf", ACCURACY])
    assert 0 < found.metrics[f"{lead}_low"] < found.metrics[lead] < found.metrics[f"{lead}_high"]
    assert found.statements[0].startswith("The model beats the lexical baseline")
    assert len(draw_controls(found.tables["controls"]).axes) == 3


@pytest.mark.parametrize(("telling", "verdict"), [(0.9, "falls short of"), (0, "is not shown to")])
def test_a_model_of_noise_does_not(telling, verdict):
    found = controls.analyse(text_study(signal=0, telling=telling))
    assert found.statements[0].startswith(f"The model {verdict}")


def test_controls_share_the_models_items_and_folds():
    study = text_study(signal=1, telling=0.5, errors=0.2, analysis={"layers": 1})
    for build in (baselines.tfidf, baselines.embeddings, baselines.length):
        control = build(study)
        assert control.selection.key == study.selection.key
        assert control.layers == (0,)


def test_the_shuffled_control_shows_what_selecting_correct_items_produces():
    study = plane_study(classes=4, items=200, layers=1, signal=3, errors=0.1)
    accuracy = {
        items: separability(baselines.shuffled(study.with_analysis(items=items))).peak_accuracy
        for items in ("all", "correct")
    }
    assert accuracy["all"] == pytest.approx(0.5, abs=0.06)
    assert accuracy["correct"] > 0.7


def test_ready_made_vectors_have_only_the_shuffled_control():
    found = controls.analyse(plane_study(classes=5, layers=1))
    assert {"control/tfidf", "control/embeddings", "control/length"} <= found.omitted.keys()
    assert set(found.tables["controls"]["features"]) == {"model", "shuffled"}


def test_length_has_no_cosine_geometry():
    found = controls.analyse(text_study(signal=1, telling=0.5, analysis={"distance": "cosine"}))
    assert f"control/length/{ACCURACY}" in found.metrics
    assert "control/length/alignment/custom/best_r2" not in found.metrics


def test_tfidf_is_bounded_and_sees_marks_and_unspaced_scripts(monkeypatch):
    vectors = baselines.tfidf_vectors(("what?", "what!", "我很高兴", "你很高兴"))
    similarity = vectors @ vectors.T
    assert 0.2 < similarity[0, 1] < 0.9
    assert 0.2 < similarity[2, 3] < 0.9
    monkeypatch.setattr(baselines, "VOCABULARY", 5)
    assert baselines.tfidf_vectors(tuple(f"w{index}" for index in range(20))).shape == (20, 5)

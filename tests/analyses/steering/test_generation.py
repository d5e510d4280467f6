from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from affexp import Direction
from affexp.analyses.steering import generation as steering
from affexp.analyses.steering.directions import steering_layers, unit, unit_directions
from affexp.analyses.steering.effects import effects
from affexp.api.checks import prepare
from affexp.errors import AffexpError, Undefined
from affexp.lm.sampling import Sampler
from affexp.report.figures.gallery import draw_figures
from affexp.settings import make_settings
from affexp.study.extraction import PromptedModel
from tests.support.reading import make_reader, random_corpus
from tests.support.worlds import feature_set, plane_study

QUICK = {
    "samples": 3,
    "random_directions": 2,
    "max_new_tokens": 6,
    "strengths": [],
    "strength": 0.5,
}


@pytest.fixture
def model(tiny_model):
    return make_reader(tiny_model("llama")).task.model


@pytest.fixture
def direction():
    return Direction({1: np.linspace(-9, 9, 32, dtype="f4")}, "tiny")


def three_classes(gaps, **steering):
    """Joy lies from anger along the first axis, by each layer's gap; neutral is off that line."""
    gold = np.repeat(np.arange(3), 400)
    means = np.array([[-0.5, 0, 0], [0.5, 0, 0], [0, 1, 0]])
    noise = np.random.default_rng(0).normal(size=(len(gold), 3))
    features = np.array([(gap * means[gold] + noise) * [1, 1, 100] for gap in gaps], "f4")
    study = plane_study(steering=steering)
    return replace(study, source=feature_set(features, ("anger", "joy", "neutral"), gold))


def test_the_papers_rule_takes_the_layers_where_accuracy_rises_most():
    assert steering_layers(three_classes([0, 0, 0.6, 0.6, 1.4, 1.4, 1.4, 5])) == (2, 4, 7)
    assert steering_layers(three_classes([1, 1, 1], layers=[-1, 0])) == (0, 2)


@pytest.mark.parametrize("route", ["direct", "neutral"])
def test_a_probe_direction_points_to_the_target_in_raw_space(route):
    forward = unit_directions(three_classes([2], route=route), (0,))[0]
    back = unit_directions(three_classes([2], route=route, source="joy", target="anger"), (0,))[0]
    assert forward[0] > 0.97 and abs(forward[2]) < 0.01
    np.testing.assert_allclose(back, -forward, atol=1e-5)


@pytest.mark.parametrize(("name", "column"), [("valence", 0), ("arousal", 1)])
def test_a_rating_axis_is_the_planted_one(name, column):
    study = plane_study(signal=4, steering={"direction": name})
    ratings = np.array([one.values for one in study.norms[0].ratings.values()])
    vectors = study.readings.layer(0)
    planted = np.linalg.lstsq(ratings[study.readings.gold], vectors)[0][column]
    assert unit_directions(study, (0,))[0] @ unit(planted) > 0.99


def test_strength_zero_is_no_steering_and_other_strengths_steer(model, direction):
    sampler = Sampler(model, make_settings(steering=QUICK))
    unsteered = sampler.sample()
    with direction.applied(model.network, 0):
        assert sampler.sample() == unsteered
    with direction.applied(model.network, 1):
        assert sampler.sample() != unsteered


def test_the_vector_is_added_at_every_position_and_removed_after_an_error(model, direction):
    seen = []
    ids = torch.tensor([[1, 50, 60]])
    with model.network.model.layers[2].register_forward_pre_hook(
        lambda _, args: seen.append(args[0])
    ):
        model.network(ids)
        with pytest.raises(KeyError), direction.applied(model.network, 0.5):
            model.network(ids)
            raise KeyError
        model.network(ids)
    np.testing.assert_allclose(
        (seen[1] - seen[0]).detach()[0], [0.5 * direction.vectors[1]] * 3, atol=1e-5
    )
    assert torch.equal(seen[2], seen[0])


def test_surprisal_equals_the_models_own_loss(model):
    sampler = Sampler(model, make_settings(steering=QUICK))
    continuations = [[], *sampler.sample()[1:]]
    found = sampler.surprisal(continuations)
    prompt, new = sampler._ids[-1], continuations[-1]
    labels = torch.tensor([[-100] * len(prompt) + new])
    loss = model.network(torch.tensor([prompt + new]), labels=labels).loss.item()
    assert found[0] == 0 and found[-1] == pytest.approx(loss * len(new), rel=1e-4)


def test_a_direction_for_another_model_or_from_another_file_is_refused(model, tmp_path):
    with (
        pytest.raises(AffexpError, match="does not fit"),
        Direction({0: np.ones(7)}, "x").applied(model.network, 1),
    ):
        pass
    with pytest.raises(AffexpError, match="Cannot read"):
        Direction.load(tmp_path / "absent")


def test_effects_equal_scipys_on_planted_scores():
    draw = np.random.default_rng(0)
    doses = [("fitted", 0.0)] + [
        (n, s) for n in ("fitted", "random 1", "random 2", "random 3") for s in (-0.15, 0.15)
    ]
    scores = {(n, s): 0.5 + 2 * s * (n == "fitted") + draw.normal(0, 0.1, 50) for n, s in doses}
    texts = pd.concat(
        pd.DataFrame(
            {
                "direction": n,
                "strength": s,
                "sample": range(50),
                "score": values,
                "tokens": 4,
                "surprisal": 4 * np.log(7),
            }
        )
        for (n, s), values in scores.items()
    )
    metrics = effects(texts, (1,), make_settings()).metrics
    reference = stats.ttest_rel(
        scores["fitted", 0.15], scores["fitted", -0.15]
    ).confidence_interval()
    assert (
        metrics["steering/valence_shift_low"],
        metrics["steering/valence_shift_high"],
    ) == pytest.approx(reference)
    assert metrics["steering/random_shift_low"] < 0 < metrics["steering/random_shift_high"] < 0.2
    assert metrics["steering/cohens_d_low"] < 6 < metrics["steering/cohens_d_high"]
    assert metrics["steering/perplexity_toward"] == pytest.approx(7)


def test_steering_from_corpus_to_saved_direction(tiny_model, tiny_scorer, tmp_path, monkeypatch):
    def study(**changes):
        settings = make_settings(
            model=tiny_model("llama"),
            analysis={"preset": "steering", "items": "all", "min_class_count": 10},
            steering=QUICK | {"scorer": tiny_scorer} | changes,
        )
        return prepare(settings, random_corpus(60))

    findings = steering.analyse(study())
    assert len(findings.tables["steering_texts"]) == (1 + 2 + 2 * 2) * 4 * 3
    assert "steering" in draw_figures(findings)
    (tmp_path / "direction.safetensors").write_bytes(findings.files["direction.safetensors"])
    assert sorted(Direction.load(tmp_path / "direction.safetensors").vectors) == [0, 1, 2]

    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
    assert steering.analyse(study()).metrics == findings.metrics
    with pytest.raises(AffexpError, match="cannot steer from anger to glee"):
        study(target="glee")
    with pytest.raises(AffexpError, match="negative, positive"):
        study(scorer_label="happy")


def test_vectors_without_a_model_cannot_be_steered():
    with pytest.raises(Undefined, match="causal language model"):
        steering.analyse(plane_study())

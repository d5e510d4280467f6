from dataclasses import replace

import numpy as np
import pytest
import torch

from affexp import Direction
from affexp.analyses.steering import generation as steering
from affexp.analyses.steering.directions import (
    neutral_route,
    steering_layers,
    unit,
    unit_directions,
)
from affexp.api.checks import prepare
from affexp.errors import AffexpError, Undefined
from affexp.lm.sampling import Sampler
from affexp.report.figures.gallery import draw_figures
from affexp.settings import make_settings
from affexp.study.prompted import PromptedModel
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
    assert steering_layers(three_classes([0, 0, 0.6, 0.6, 1.4, 1.4, 1.4, 5], layers="paper")) == (
        2,
        4,
        7,
    )
    assert steering_layers(three_classes([1, 1, 1], layers=[-1, 0])) == (0, 2)


def test_the_default_layers_are_the_quartiles_whatever_the_data():
    for gaps in ([0] * 12, range(12)):
        assert steering_layers(three_classes(gaps)) == (3, 6, 9)


def test_the_papers_way_through_neutral_is_not_rescaled():
    first, second = (
        unit_directions(three_classes([2], source=source, target=target), (0,))
        for source, target in (("anger", "neutral"), ("neutral", "joy"))
    )
    found = neutral_route(three_classes([2], route="both"), (0,))
    np.testing.assert_allclose(found, first + second, atol=1e-6)
    assert abs(np.linalg.norm(found) - 1) > 0.03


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


def test_a_direction_for_another_model_or_from_another_file_is_refused(model, tmp_path):
    with (
        pytest.raises(AffexpError, match="does not fit"),
        Direction({0: np.ones(7)}, "x").applied(model.network, 1),
    ):
        pass
    with pytest.raises(AffexpError, match="Cannot read"):
        Direction.load(tmp_path / "absent")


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
    saved = Direction.load(tmp_path / "direction.safetensors")
    assert sorted(saved.vectors) == [0, 1, 2] and saved.meaning.endswith("from anger to joy")
    assert saved.commit == study().prompted.checkpoint.commit

    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
    assert steering.analyse(study()).metrics == findings.metrics
    with pytest.raises(AffexpError, match="cannot steer from anger to glee"):
        study(target="glee")
    with pytest.raises(AffexpError, match="negative, positive"):
        study(scorer_label="happy")
    with pytest.raises(AffexpError, match="is no rating of the glasgow norms"):
        study(direction="valance")


@pytest.mark.parametrize("third", ["neutral", "fear"])
def test_the_papers_conditions(tiny_model, tiny_scorer, third):
    settings = make_settings(
        model=tiny_model("llama"),
        protocol={"preset": "paper", "answer": "score"},
        analysis={"preset": "steering", "items": "all", "min_class_count": 10},
        steering={
            "scorer": tiny_scorer,
            "random_directions": 2,
            "max_new_tokens": 3,
            "strengths": [],
        },
    )
    found = steering.analyse(prepare(settings, random_corpus(60, ("anger", "joy", third))))
    texts = found.tables["steering_texts"]
    assert set(texts["prompt"]) == {"Write one sentence."}
    scores = texts.groupby(["direction", "strength"])["score"]
    assert set(scores.size()) == {20}
    if third != "neutral":
        assert "needs anger and neutral" in found.omitted["steering/through_neutral"]
    routes = {"fitted": "steering", "through neutral": "steering/through_neutral"}
    for name in list(routes)[: 1 + (third == "neutral")]:
        for side, strength in (("toward", 0.15), ("away", -0.15)):
            expected = scores.mean()[name, strength]
            assert found.metrics[f"{routes[name]}/valence_{side}"] == pytest.approx(expected)
    assert "steering" in draw_figures(found)


def test_vectors_without_a_model_cannot_be_steered():
    with pytest.raises(Undefined, match="causal language model"):
        steering.analyse(plane_study())

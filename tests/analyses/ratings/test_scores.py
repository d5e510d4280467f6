import numpy as np
import pandas as pd
import pytest

import affexp
from affexp.analyses.ratings.fits import layer_fit
from affexp.analyses.ratings.names import find_rating
from affexp.analyses.steering.directions import unit_directions
from affexp.analyses.uncertainty.own_texts import NEW, OwnTexts
from affexp.api.checks import prepare
from affexp.cli.commands import predict
from affexp.data.sources import from_frame
from affexp.errors import AffexpError
from affexp.settings import make_settings
from affexp.study.prompted import PromptedModel
from benchmarks.battery import ratings
from benchmarks.battery.worlds import judge, study_of
from tests.support.rated import rated_frame

BOTH = {"rating_columns": ["Valence", "Arousal"]}


def planted(y, groups=None):
    draw = np.random.default_rng(0)
    layers = [draw.normal(size=(len(y), 8)).astype(np.float32) for _ in range(3)]
    layers[1][:, 2] += 2 * np.nan_to_num(y)
    known = {"texts": ("same words",) * len(y), "ratings": {"worry": y}}
    return study_of(layers, np.arange(len(y)) % 2, 0, ("anger", "joy"), **known), layers


def test_a_planted_rating_is_found_in_its_layer_and_direction():
    study, _ = planted(np.random.default_rng(1).normal(size=600))
    verdicts, found = judge(study, "ratings")
    assert verdicts == {"rating worry present": True, "rating worry beyond words": True}
    assert found.metrics["ratings/worry/r_low"] < 0.8**0.5 < found.metrics["ratings/worry/r_high"]
    assert list(found.series["ratings_worry_r"].values()) == pytest.approx([0, 0.89, 0], abs=0.12)
    table = found.tables["ratings_predictions"]
    assert table["rated"].corr(table["predicted"]) == pytest.approx(
        found.metrics["ratings/worry/r"], abs=0.005
    )
    steering = study.settings.steering.model_copy(update={"direction": "Worry"})
    steered = study.on(study.readings, study.settings.model_copy(update={"steering": steering}))
    assert unit_directions(steered, (1,))[0, 2] > 0.95


def test_a_rating_that_only_repeats_the_label_has_no_r_within_labels():
    draw = np.random.default_rng(1)
    study, layers = planted(np.arange(600) % 2 + draw.normal(0, 0.1, 600))
    layers[1][:, 2] = 5 * study.readings.gold + draw.normal(size=600)
    metrics = judge(study, "ratings")[1].metrics
    assert metrics["ratings/worry/r"] > 0.85
    assert abs(metrics["ratings/worry/within_labels_r"]) < 0.12


def test_a_few_freak_vectors_do_not_decide_the_correlation():
    study, layers = planted(np.random.default_rng(1).normal(size=600))
    layers[1][:2] *= 1000
    assert judge(study, "ratings")[1].metrics["ratings/worry/r"] > 0.8


def test_a_code_for_missing_ratings_is_remarked_on():
    y = np.random.default_rng(1).normal(size=200)
    assert not judge(planted(y)[0], "ratings")[1].statements
    y[:3] = 999
    assert "to 999" in judge(planted(y)[0], "ratings")[1].statements[0]


@pytest.mark.parametrize("name", ["v", "valence_1-9", "mean valence", "v.mean"])
def test_valence_is_known_by_its_usual_names(name):
    assert find_rating("valence", ["value", name, "a"]) == name


def test_a_rating_of_too_few_texts_is_left_out_with_the_reason():
    study, _ = planted(np.where(np.arange(100) < 20, np.arange(100), np.nan))
    assert "20 texts have this rating" in judge(study, "ratings")[1].omitted["ratings"]


@pytest.mark.parametrize(
    ("make", "earned"),
    [
        (ratings.word_vectors, {ratings.BEYOND_WORDS: False}),
        (ratings.knowing_words, {ratings.PRESENT: True, ratings.BEYOND_WORDS: False}),
        (lambda *given: ratings.plane(*given, shuffle=True), {ratings.PRESENT: False}),
        (lambda *given: ratings.groups_alone(20, *given), {ratings.PRESENT: False}),
        (ratings.v_shape, {ratings.AROUSAL: True, ratings.BEYOND_VALENCE: False}),
        (lambda *given: ratings.v_shape(*given, error=1.5), {ratings.BEYOND_VALENCE: False}),
        (ratings.plane, {ratings.BEYOND_WORDS: True, ratings.BEYOND_VALENCE: True}),
    ],
)
def test_impostors_earn_nothing_and_planted_ratings_do(make, earned):
    for index in range(2):
        assert ratings.world(make, index, dataset="demo").items() >= earned.items()


def test_a_run_without_labels_saves_reopens_and_predicts(tiny_model, tmp_path, monkeypatch):
    frame = rated_frame().drop(columns="label")
    frame.loc[0, "Arousal"] = np.nan
    result = affexp.analyse(frame, tiny_model("llama"), dataset=BOTH)
    assert result.metrics["ratings/valence/r"] > 0.7 and "Classify" not in result.outcome.prompt
    assert set(result.figures()) == {"ratings_by_layer", "ratings_predicted", "ratings_plane"}
    assert not any(one.claim == "valence" for one in result.outcome.findings.verdicts)
    result.save(tmp_path)
    assert "Rating arousal" in (tmp_path / "report.html").read_text()
    loaded = affexp.Result.load(tmp_path)
    assert np.array_equal(loaded.activations(-1), result.activations(-1))
    assert loaded.items["fold"].equals(result.items["fold"])

    held_out = result.tables["ratings_predictions"].pivot(
        index="item", columns="rating", values="predicted"
    )
    own = affexp.predict_emotions(tmp_path, frame["text"])
    assert list(own) == ["text", "valence", "arousal"] and own.notna().all(axis=None)
    assert own["valence"].to_numpy() == pytest.approx(held_out["valence"])
    assert own["arousal"][1:].to_numpy() == pytest.approx(held_out["arousal"][1:])
    new = rated_frame(30, seed=1)
    found = affexp.predict_emotions(tmp_path, new["text"])["valence"]
    assert found.corr(new["Valence"]) > 0.7 and abs((found - new["Valence"]).mean()) < 0.3
    new[:2].to_csv(tmp_path / "new.csv")
    arguments = [f"run={tmp_path}", f"input={tmp_path}/new.csv", f"output={tmp_path}/scored.csv"]
    monkeypatch.setattr("sys.argv", ["predict", *arguments])
    for _ in ("written", "replaced"):
        predict.main()
        assert pd.read_csv(tmp_path / "scored.csv")["valence"].tolist() == pytest.approx(found[:2])
    monkeypatch.setattr(OwnTexts, "find", lambda self, texts: np.full(len(texts), NEW))
    refitted = affexp.predict_emotions(tmp_path, frame["text"][:20])["valence"]
    assert 0.01 < np.abs(refitted - own["valence"][:20]).mean() < 0.4


def test_predict_keeps_both_valences_apart_and_masks_as_the_run_did(tiny_model, tmp_path):
    frame = rated_frame(300)
    analysis = {"steps": ["confidence", "ratings"]}
    dataset = BOTH | {"mask_emotion_words": True}
    affexp.analyse(frame, tiny_model("llama"), dataset=dataset, analysis=analysis).save(tmp_path)
    found = affexp.predict_emotions(tmp_path, ["so angry", "so joyful", "so well"])
    assert list(found)[3:] == ["valence", "arousal", "rating_valence", "rating_arousal"]
    assert found["rating_valence"].duplicated().tolist() == [False, True, False]


def test_steering_follows_a_rating_of_a_corpus_without_labels(tiny_model, tiny_scorer, tmp_path):
    steering = {"scorer": tiny_scorer, "samples": 2, "prompts": ["Write."], "max_new_tokens": 2}
    steering |= {"direction": "v", "strengths": [], "random_directions": 2, "layers": 1}
    sections = {"model": tiny_model("llama"), "dataset": BOTH, "analysis": "steering"}
    frame = rated_frame().drop(columns="label")
    affexp.analyse(frame, steering=steering, **sections).save(tmp_path)
    vector = affexp.Direction.load(tmp_path / "direction.safetensors").vectors[1]
    settings = make_settings(steering=steering, **sections | {"dataset": BOTH | {"name": "file"}})
    weights = layer_fit(prepare(settings, from_frame(frame, settings.dataset)), 1).weights[0]
    assert np.corrcoef(vector, weights.mean(axis=0))[0, 1] == pytest.approx(1)
    with pytest.raises(AffexpError, match="direction to valence or arousal"):
        affexp.analyse(frame, steering=steering | {"direction": "probe"}, **sections)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"analysis": "ratings"}, "dataset.rating_columns"),
        ({"dataset": BOTH | {"label_columns": [], "group_column": "side"}}, "too few groups"),
        (
            {"dataset": BOTH | {"label_columns": []}, "analysis": {"items": "correct"}},
            "asked nothing",
        ),
    ],
)
def test_mistakes_are_refused_before_the_model_loads(tiny_model, monkeypatch, sections, message):
    monkeypatch.setattr(PromptedModel, "load", lambda self: pytest.fail("the model was loaded"))
    frame = rated_frame().assign(side=pd.Series(range(120)) % 2)
    with pytest.raises(AffexpError, match=message):
        affexp.analyse(frame, tiny_model("llama"), **sections)

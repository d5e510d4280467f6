from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import affexp
from affexp.analyses.transfer.scores import transfer_to
from affexp.analyses.transfer.second import share
from affexp.analyses.transfer.tasks import label_task, layer_readout
from affexp.errors import AffexpError
from affexp.study.prompted import PromptedModel
from benchmarks.battery import ratings
from benchmarks.battery.worlds import study_of
from tests.support.rated import rated_frame


@pytest.fixture
def transfer(tiny_model, tmp_path):
    def run(second, own=None, dataset=None, **keys):
        second.to_csv(tmp_path / "second.csv", index=False)
        return affexp.analyse(
            rated_frame() if own is None else own,
            tiny_model("llama"),
            dataset=dataset or {},
            analysis="transfer",
            transfer={"path": tmp_path / "second.csv"} | keys,
        )

    return run


def forbid_reading(monkeypatch):
    monkeypatch.setattr(PromptedModel, "load", lambda self: pytest.fail("the model was loaded"))


def test_the_auc_is_scikit_learns_and_the_layer_is_chosen_without_the_second_corpus():
    draw, gold = np.random.default_rng(0), np.arange(400) % 4
    means, labels = draw.normal(size=(4, 40)), ("anger", "fear", "joy", "sadness")

    def study(*gains):
        layers = [np.float32(g * means[gold] + draw.normal(size=(400, 40))) for g in gains]
        return study_of(layers, gold, 0, labels)

    own, other = study(0.1, 0.3), study(1, 0.2).readings
    second = share(own, other, np.array(["angry", "calm", "joy", "sad"], object)[gold])
    found = transfer_to(own, second)
    fit, shared = layer_readout(own, label_task(own, second).targets, 1), gold != 1
    scores = fit.predict(other.layer(1))[shared][:, [0, 2, 3]]
    expected = roc_auc_score(gold[shared, None] == [0, 2, 3], scores)
    assert found.metrics["transfer/auc"] == pytest.approx(expected)
    assert (
        found.series["transfer_auc"][0] > found.series["transfer_auc"][1] == pytest.approx(expected)
    )
    assert (found.metrics["transfer/layer"], found.metrics["transfer/labels"]) == (1, 3)
    assert found.metrics["transfer/cosine"] > 0.7 > 0 > found.metrics["transfer/cosine_mismatched"]
    assert [one.supported for one in found.verdicts] == [True, None]


def test_each_layer_is_loaded_once_and_the_chosen_one_again():
    draw, gold, labels = np.random.default_rng(0), np.arange(60) % 2, ("anger", "joy")
    loaded = [], []

    def study(log):
        made = study_of(list(draw.normal(size=(3, 60, 4)).astype("f4")), gold, 0, labels)
        layer = made.readings.layer
        return made.on(replace(made.readings, layer=lambda n: log.append(n) or layer(n)))

    own, other = map(study, loaded)
    found = transfer_to(own, share(own, other.readings, np.array(labels, object)[gold]))
    assert all(log[:3] == [0, 1, 2] for log in loaded)
    assert all(log[3:] in ([], [found.metrics["transfer/layer"]]) for log in loaded)


@pytest.mark.parametrize(
    ("kind", "claims", "earned"),
    [
        ("words", ratings.CARRIED_BEYOND, False),
        ("shared", (*ratings.CARRIED, *ratings.CARRIED_BEYOND), True),
    ],
)
def test_only_a_shared_direction_earns_the_verdicts(kind, claims, earned):
    found = ratings.carried(kind, 1, dataset="demo")
    assert [found[claim] for claim in claims] == [earned] * len(claims)


def test_unrelated_directions_earn_a_verdict_no_more_than_by_chance(monkeypatch):
    monkeypatch.setattr("affexp.analyses.transfer.scores.rivals", lambda *readings: ())
    worlds = [ratings.carried("unrelated", index, dataset="demo") for index in range(8)]
    assert max(sum(world[claim] for world in worlds) for claim in ratings.CARRIED) <= 1


def test_labels_and_ratings_carry_over_and_shared_texts_are_left_out(transfer):
    copies = rated_frame()[:9].assign(text=lambda frame: frame["text"].str.upper() + " .")
    second = pd.concat([rated_frame(90, seed=1), copies]).replace({"label": {"sadness": "Sad"}})
    result = transfer(second, dataset={"rating_columns": ["Valence"]})
    metrics = result.metrics
    assert [metrics[f"transfer/{name}"] for name in ("overlap", "items", "labels")] == [9, 90, 3]
    assert metrics["transfer/ratings/valence/items"] == 90
    assert metrics["transfer/auc"] > 0.9 and metrics["transfer/ratings/valence/r"] > 0.7
    assert set(result.figures()) == {"transfer_by_layer", "transfer_by_label"}
    assert any("sad as sadness" in line for line in result.statements)


def test_a_masked_copy_of_a_text_is_still_that_text(transfer):
    own = rated_frame().assign(text=lambda frame: frame["text"] + " " + frame["label"])
    second = pd.concat([own[:30], rated_frame(60, seed=1)])
    assert transfer(second, own, mask_emotion_words=True).metrics["transfer/overlap"] == 30


def test_no_label_map_reads_the_second_corpus_again(transfer, monkeypatch):
    second = rated_frame(90, seed=1)
    second["label"] = second["label"].map({"anger": 0, "joy": 1, "sadness": 2})
    right = transfer(second, max_per_class=20, label_map={"0": "anger", "1": "joy", "2": "sad"})
    forbid_reading(monkeypatch)
    wrong = transfer(second, max_per_class=20, label_map={"0": "joy", "1": "anger", "2": None})
    assert right.metrics["transfer/auc"] > 0.9 and wrong.metrics["transfer/auc"] < 0.1
    assert (right.metrics["transfer/items"], wrong.metrics["transfer/items"]) == (60, 40)


@pytest.mark.parametrize(
    ("second", "keys", "message"),
    [
        (rated_frame(), {}, "120 of the second's 120 texts are left out"),
        (rated_frame(60, 1).assign(label=["calm", "fear"] * 30), {}, "transfer.label_map"),
        (rated_frame(60, 1), {"text_column": "said"}, "transfer.text_column"),
        (rated_frame(60, 1), {"path": None}, "transfer.path=other.csv"),
    ],
)
def test_mistakes_are_refused_before_the_model_loads(transfer, monkeypatch, second, keys, message):
    forbid_reading(monkeypatch)
    with pytest.raises(AffexpError, match=message):
        transfer(second, **keys)

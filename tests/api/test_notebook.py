import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import affexp
from affexp.study.prompted import PromptedModel
from tests.support.commands import (
    LABELS,
    corpus,
    metrics_of,
    run_here,
    with_empty_store,
    without_figures,
)

QUICK = {"preset": "geometry", "permutations": 19, "max_rank": 2, "min_class_count": 5}


def timeless(metrics):
    return {name: value for name, value in metrics.items() if not name.startswith("time/")}


def planted(signal=2.0, items=20):
    draw = np.random.default_rng(0)
    gold = np.repeat(np.arange(len(LABELS)), items)
    means = signal * draw.normal(size=(len(LABELS), 4))
    return means[gold] + draw.normal(size=(2, len(gold), 4)), np.array(LABELS)[gold]


def test_a_table_gives_the_command_lines_numbers_and_shares_its_cache(
    tiny_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(with_empty_store(tmp_path))
    without_figures(monkeypatch)
    assert run_here("model=hf", f"model.name={tiny_model('gpt2')}", *corpus(tmp_path, 80)) == 0
    ((expected, _),) = metrics_of(tmp_path)
    assert 0 < expected["probe/peak_accuracy"] < 1

    def metrics(data):
        analysis = QUICK | {"items": "all", "layers": -1}
        return timeless(affexp.analyse(data, tiny_model("gpt2"), analysis=analysis).metrics)

    with monkeypatch.context() as patch:
        patch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
        assert metrics(pd.read_csv("texts.csv")) == expected
    # From the shared cache the numbers could not differ, so compute them afresh too.
    for name, data in {"table": pd.read_csv("texts.csv"), "file": tmp_path / "texts.csv"}.items():
        monkeypatch.setenv("AFFEXP_CACHE", str(tmp_path / name))
        assert metrics(data) == pytest.approx(expected)
        assert list((tmp_path / name / "readings").iterdir())


def test_arrays_give_tables_figures_and_a_folder_that_opens_again(tmp_path):
    result = affexp.analyse_features(*planted(), analysis=QUICK)
    assert result.metrics["probe/classes"] == 6 and list(result.layers["layer"]) == [0, 1]
    assert result.figures()["map"].axes
    result.save(tmp_path / "run")
    again = affexp.Result.load(tmp_path / "run")
    assert again.metrics == result.metrics and repr(again) == repr(result)
    pd.testing.assert_frame_equal(again.layers, result.layers)


def test_a_small_balanced_corpus_needs_no_key():
    labels = np.repeat(["anger", "fear", "grief", "joy", "love", "pride", "relief", "sadness"], 35)
    draw = np.random.default_rng(0)
    features = np.repeat(draw.normal(size=(8, 6)), 35, axis=0) + draw.normal(size=(280, 6))
    answers = np.where(draw.random(280) < 0.5, labels, draw.permutation(labels))
    result = affexp.analyse_features(features, labels, answers)
    assert result.metrics["probe/classes"] == 8
    assert {"alignment/glasgow/best_r2", "confidence/auc"} <= result.metrics.keys()
    assert "with 35 items each. A class needs 17 (analysis.min_class_count=auto)" in repr(result)


def test_too_few_classes_is_a_result_with_the_reason(capsys):
    features, labels = planted()
    result = affexp.analyse_features(
        features, labels, np.roll(labels, 3), analysis={"min_class_count": 100}
    )
    assert "analysis.min_class_count to 20 or less" in capsys.readouterr().err
    assert "zero_shot/accuracy_low" in result.metrics
    assert repr(result).count("two largest") == 1
    assert "probe/classes" not in result.metrics
    assert "analysis.min_class_count" in result.omitted["probe"]


@pytest.mark.parametrize(
    ("model", "sections", "message"),
    [
        ("distilbert", {"analysis": {"items": "correct"}}, r"analysis\.items=all"),
        ("llama", {"analysis": {"layers": 3}}, "there are 3"),
        ("llama", {"analysis": {"classes": ["anger", "glee"]}}, "'glee', which is no label"),
        ("llama", {"analysis": {"match_models": ["owner/absent"]}}, "owner/absent"),
        ("llama", {"dataset": "demo"}, "not both"),
        ("t5", {"analysis": "steering"}, "causal language model"),
    ],
)
def test_mistakes_are_found_before_the_model_loads(
    tiny_model, monkeypatch, model, sections, message
):
    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
    table = pd.DataFrame({"text": ["a", "b"], "label": ["anger", "joy"]})
    with pytest.raises(affexp.AffexpError, match=message):
        affexp.analyse(table, tiny_model(model), **sections)


def test_an_encoder_is_analysed_on_all_items(tiny_model, tmp_path):
    corpus(tmp_path, 40)
    result = affexp.analyse(tmp_path / "texts.csv", tiny_model("distilbert"), analysis=QUICK)
    assert result.metrics["probe/classes"] == 4 and "zero_shot/accuracy" not in result.metrics


def test_a_notebook_imports_neither_hydra_nor_mlflow():
    script = (
        "import sys, affexp; [getattr(affexp, name) for name in ('analyse', 'predict_emotions')];"
        "print(sorted({'hydra', 'omegaconf', 'mlflow', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

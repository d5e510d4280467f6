import json
import pickle
import re
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import affexp
from affexp.lm.reader import Reader
from affexp.study import extraction
from tests.support.commands import without_figures

LABELS = ("anger", "fear", "joy")
ANALYSIS = {"steps": [], "items": "all", "min_class_count": 5}


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    without_figures(monkeypatch)
    return pd.DataFrame(
        {
            "text": ["", *(f"=it is {index // 2 * 7}" for index in range(59))],
            "label": np.resize(LABELS, 60),
            "user": [f"private{index}" for index in range(60)],
            "fold": range(60),
        }
    )


def planted():
    gold = np.arange(60) % 3
    x = np.random.default_rng(0).normal(size=(2, 60, 4)) + np.eye(4)[gold]
    return x.astype("f4"), np.array(LABELS)[gold]


def assert_same_material(loaded, result):
    np.testing.assert_array_equal(loaded.activations(-1), result.activations(-1))
    pd.testing.assert_frame_equal(loaded.class_means(0), result.class_means(0))
    found, expected = (one.probe("joy", "anger", 1, fold=2) for one in (loaded, result))
    np.testing.assert_array_equal(found.weights, expected.weights)


def without_rows(result):
    """The run as it is stored with no source rows, folds, groups or `norms.primary`."""
    outcome = result.outcome
    table = result.tables["predictions"].drop(columns=["row", "fold", "group"])
    findings = replace(outcome.findings, tables=result.tables | {"predictions": table})
    settings = json.loads(json.dumps(outcome.settings))
    del settings["cache"], settings["norms"]["primary"]
    provenance = dict(outcome.provenance)
    for name in ("columns_key", "data_path", "matched_classes"):
        provenance.pop(name, None)
    return affexp.Result(
        replace(outcome, findings=findings, settings=settings, provenance=provenance)
    )


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_loaded_run_needs_only_the_cache(frame, tiny_model, tmp_path, monkeypatch, capsys, dtype):
    monkeypatch.setattr(extraction, "SHARD_ITEMS", 32)
    frame.to_csv("texts.csv", index=False)
    model = shutil.copytree(tiny_model("llama"), tmp_path / "model")
    result = affexp.analyse("texts.csv", {"name": model, "dtype": dtype}, seed=3, analysis=ANALYSIS)
    result.save("run")
    shutil.rmtree(model)
    pd.testing.assert_frame_equal(without_rows(result).items, result.items)
    Path("texts.csv").unlink()

    loaded = affexp.Result.load("run")
    assert list(result.items) == [
        *("item", "row", "text", "label", "answer", "fold", "group", "user", "source_fold")
    ]
    assert list(result.items["source_fold"]) == list(result.items["row"] - 2) == list(range(1, 60))
    pd.testing.assert_frame_equal(loaded.items, result.items)
    assert not any(b"private" in path.read_bytes() for path in Path("run").glob("*.*"))
    for other in (loaded, without_rows(loaded), pickle.loads(pickle.dumps(result))):
        assert_same_material(other, result)

    next((tmp_path / "cache").glob("readings/*/*.safetensors")).unlink()
    shutil.rmtree(tmp_path / "cache" / "columns")
    loaded = affexp.Result.load("run")
    pd.testing.assert_frame_equal(loaded.items, result.items.iloc[:, :7])
    assert "other columns are not in this cache" in capsys.readouterr().err
    with pytest.raises(affexp.AffexpError, match="read them again: repeat the command"):
        loaded.activations(0)


def test_the_documented_join_finds_each_items_own_row(frame, tiny_model):
    texts = frame.set_axis(range(60, 0, -1)).assign(odd=[1, "a", {}] * 20)
    dataset = {"max_per_class": 12, "label_map": {"fear": None}}
    result = affexp.analyse(texts, tiny_model("llama"), dataset=dataset, analysis=ANALYSIS)
    page = (Path(__file__).parents[2] / "docs/reference/python.md").read_text(encoding="utf-8")
    [example] = [code for code in re.findall("```python\n(.*?)```", page, re.S) if "joined" in code]
    exec(example, names := {"result": result, "texts": texts})
    joined = names["joined"]
    assert list(joined["text"]) == list(result.items["text"]) and len(joined) == 24
    assert list(joined["user"]) == list(result.items["user"])
    assert list(joined["answer"]) == list(result.items["answer"])


def test_a_matched_run_gives_its_narrowed_selection(frame, tiny_model):
    def sizes(study):
        return affexp.Findings(tables={"means": study.class_means(0).rename(columns=str)})

    frame["text"] = [f"it is {index}" for index in range(60)]
    analysis = ANALYSIS | {"match_models": [tiny_model("gpt2")], "steps": [sizes]}
    frame.loc[::9, "text"] = ""
    result = affexp.analyse(frame, tiny_model("llama"), analysis=analysis)
    result.save("run")
    whole = pd.DataFrame(result.activations(0)).groupby(result.items["label"]).mean()
    assert not np.allclose(whole, result.class_means(0))
    for one in (result, affexp.Result.load("run")):
        np.testing.assert_array_equal(
            one.class_means(0), result.tables["means"].iloc[:, -len(whole.T) :]
        )
    with pytest.raises(affexp.AffexpError, match=r"match_models.*repeat the run"):
        without_rows(result).class_means(0)


def test_vectors_are_opened_from_their_file_while_it_is_unchanged(frame, tmp_path, monkeypatch):
    x, labels = planted()
    np.savez("x.npz", features=x, labels=labels, predictions=np.roll(labels, 30))
    dataset = {"preset": "features", "path": "x.npz", "max_per_class": 15}
    result = affexp.analyse(dataset=dataset, analysis=ANALYSIS)
    np.testing.assert_array_equal(result.activations(1), x[1, result.items["row"]])
    assert_same_material(without_rows(result), result)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    result.save("~/run")
    monkeypatch.chdir(tmp_path / "home" / "run")
    assert_same_material(affexp.Result.load("~/run"), result)
    np.savez(tmp_path / "x.npz", features=x + 1, labels=labels)
    pd.testing.assert_frame_equal(affexp.Result.load(".").items, result.items)
    with pytest.raises(affexp.AffexpError, match="has changed since the run"):
        affexp.Result.load(".").activations(0)


def test_arrays_that_were_changed_or_left_behind_are_refused():
    x, labels = planted()
    result = affexp.analyse_features(x, labels, analysis=ANALYSIS)
    x[1] += 1
    with pytest.raises(affexp.AffexpError, match="changed after"):
        result.probe("joy", "fear", 1)
    with pytest.raises(affexp.AffexpError, match="analyse_features again"):
        affexp.Result(result.outcome).activations(0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
@pytest.mark.parametrize("pack", [torch.clone, list])
def test_tensors_of_any_float_type_are_accepted(dtype, pack):
    x = torch.tensor(planted()[0], dtype=dtype, requires_grad=True)
    result = affexp.analyse_features(pack(x), torch.arange(60) % 3, analysis=ANALYSIS)
    assert result.activations(1).tolist() == x[1].tolist()
    assert list(result.class_means(0).index) == ["0", "1", "2"]


def test_without_the_cache_probes_are_not_stored(tmp_path):
    for cache in (False, True):
        affexp.analyse_features(*planted(), cache=cache, analysis=ANALYSIS).probe("joy", "fear", 0)
        assert (tmp_path / "cache" / "probes").exists() == cache


def test_a_function_is_a_step_and_its_run_loads_without_it(frame):
    def width(study):
        return affexp.Findings(metrics={"own/width": study.activations(-1).shape[1]})

    result = affexp.analyse_features(*planted(), analysis=ANALYSIS | {"steps": [width]})
    result.save("run")
    loaded = affexp.Result.load("run")
    assert loaded.metrics["own/width"] == 4 and len(loaded.items) == 60


def test_a_model_in_memory_is_read_again_only_after_a_change(frame, tiny_model, monkeypatch):
    folder = tiny_model("llama")
    network = AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    read, calls = Reader.read, []
    monkeypatch.setattr(Reader, "read", lambda *a: calls.append(1) or read(*a))

    def analysed():
        return affexp.analyse(frame, model=network, tokenizer=tokenizer, analysis=ANALYSIS)

    first = analysed()
    again = affexp.analyse(frame, (network, tokenizer), analysis=ANALYSIS)
    assert len(calls) == 1
    assert_same_material(again, first)
    from_disk = affexp.analyse(frame, folder, analysis=ANALYSIS).activations(1)
    np.testing.assert_allclose(first.activations(1), from_disk, atol=1e-5)

    hook = network.model.layers[0].register_forward_hook(lambda module, given, out: out + 1)
    assert not np.allclose(analysed().activations(1), from_disk, atol=0.1)
    hook.remove()
    network.model.embed_tokens.weight.data += 1
    assert not np.allclose(analysed().activations(1), from_disk, atol=0.1)
    np.testing.assert_allclose(first.activations(1), from_disk, atol=1e-5)
    for arguments in ({"model": network}, {"model": folder, "tokenizer": tokenizer}):
        with pytest.raises(affexp.AffexpError, match="with its tokenizer"):
            affexp.analyse(frame, **arguments)


def test_the_version_is_the_installed_one():
    assert affexp.__version__ == version("affexp")

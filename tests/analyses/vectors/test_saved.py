import json

import numpy as np
import pytest
from safetensors import safe_open

from affexp import AffexpError, EmotionVectors
from affexp.analyses.vectors.control_vectors import file_name
from tests.support.models import load_tiny_model, save_tiny_model
from tests.support.vectors import LABELS, plain_states, save_vectors, vectors_study
from tests.support.worlds import plane_study


@pytest.fixture(scope="module")
def run(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFFEXP_CACHE", str(tmp_path_factory.mktemp("cache")))
        keys = {"analysis": {"layers": [1, 2]}, "vectors": {"layer": 1}}
        return folder, save_vectors(vectors_study(tiny_model("llama"), **keys), folder)


def test_the_file_says_what_it_is(run, tiny_model):
    vectors = EmotionVectors.load(run[0])
    with safe_open(run[0] / "vectors.safetensors", "np") as file:
        about, stored = file.metadata(), file.get_tensor("vectors")
    assert (about["format"], about["model"]) == ("affexp-vectors-1", tiny_model("llama"))
    assert about["commit"] and "mean activation" in about["meaning"]
    assert (json.loads(about["layers"]), vectors.labels) == ([1, 2], LABELS)
    assert vectors.vector(" Fear", -1).tolist() == stored[1, 2].tolist()
    assert vectors.vector("fear").tolist() == stored[0, 2].tolist()


def test_steering_a_users_model_gives_the_runs_own_matrix(run, tiny_model):
    vectors, (model, tokenizer) = EmotionVectors.load(run[0]), load_tiny_model(tiny_model("llama"))

    def joy():
        total, word = 0, tokenizer(" joy", add_special_tokens=False).input_ids
        for prompt in ("He feels", "She feels", "I feel"):
            logits = model(**tokenizer(f"{prompt} joy", return_tensors="pt")).logits[0]
            total += logits[-1 - len(word) : -1].log_softmax(-1)[range(len(word)), word].sum()
        return total.item() / 3

    ids, plain = tokenizer("I was so happy").input_ids, joy()
    with vectors.applied(model, "fear", 0):
        assert joy() == plain
    with vectors.applied(model, "fear", 0.3):
        steered, states = joy(), plain_states(model, ids)
    assert joy() == plain
    matrix = run[1].tables["vector_steering"].set_index(["steered", "word"])["shift"]
    assert steered - plain == pytest.approx(matrix["fear", "joy"], abs=1e-4)
    assert (states != plain_states(model, ids)).any(axis=(1, 2))[[0, 2]].tolist() == [False, True]
    assert np.linalg.norm(vectors.push("fear")) == pytest.approx(vectors.scale.norms[0], rel=1e-5)


@pytest.mark.parametrize("change", [{"num_hidden_layers": 4}, {"hidden_size": 16}])
def test_a_model_of_another_shape_is_refused(run, tmp_path, change):
    save_tiny_model("llama", tmp_path, **change)
    with pytest.raises(AffexpError, match="3 layers and width 32"):
        EmotionVectors.load(run[0]).applied(load_tiny_model(tmp_path)[0], "joy", 0.3)


def test_mistakes_are_named(run, tmp_path):
    vectors, content = EmotionVectors.load(run[0]), (run[0] / "vectors.safetensors").read_bytes()
    (tmp_path / "cut").write_bytes(content[:-9])
    (tmp_path / "newer").write_bytes(content.replace(b"vectors-1", b"vectors-2"))
    save_vectors(plane_study(), tmp_path / "features")
    for message, mistake in {
        "Use one of: anger": lambda: vectors.vector("calm"),
        "Use one of: 1, 2": lambda: vectors.vector("joy", 0),
        "Give a number": lambda: vectors.applied(None, "joy", float("nan")),
        "Give the model itself": lambda: vectors.applied("gpt2", "joy", 1),
        "width, 32": lambda: vectors.scores(np.ones(3)),
        "is damaged": lambda: EmotionVectors.load(tmp_path / "cut"),
        "not in the format": lambda: EmotionVectors.load(tmp_path / "newer"),
        "Name one, such as": lambda: EmotionVectors.load(tmp_path),
        "analysis=vectors": lambda: EmotionVectors.load(tmp_path / "absent"),
        "ready-made": lambda: EmotionVectors.load(tmp_path / "features").push("class00"),
    }.items():
        with pytest.raises(AffexpError, match=message):
            mistake()


def test_a_control_vector_is_what_steering_adds_under_llama_cpps_name_for_the_layer(run):
    gguf = pytest.importorskip("gguf")
    assert {path.stem for path in run[0].glob("vectors/*")} == set(LABELS)
    file = gguf.GGUFReader(run[0] / "vectors/joy.gguf")
    [tensor] = file.tensors
    assert (tensor.name, tensor.tensor_type.name) == ("direction.1", "F32")
    assert tensor.data == pytest.approx(EmotionVectors.load(run[0]).push("joy"), rel=1e-6)
    keys = ("general.architecture", "controlvector.model_hint", "affexp.label")
    assert [file.fields[key].contents() for key in keys] == ["controlvector", "llama", "joy"]


def test_any_label_gets_a_file_of_its_own_inside_the_folder():
    labels = ["../up", "a/b", "a b", "a_b", "A_b", "a:b,c", "con", "..", "-x", "é" * 200, "喜び"]
    names = [file_name(label).removeprefix("vectors/").removesuffix(".gguf") for label in labels]
    assert len({name.lower() for name in names}) == len(labels)
    assert all(name.replace("_", "").isalnum() and len(name.encode()) < 250 for name in names)
    assert [name for name in names if name in labels] == ["a_b", "喜び"]

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from transformers import PreTrainedModel

from affexp.api.checks import prepare
from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.lm import pretrained
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.loadable import require_loadable
from affexp.lm.loading import LanguageModel, release_model
from affexp.lm.reader import Reader
from affexp.settings import make_settings
from tests.support.models import edit_config, save_tiny_model
from tests.support.reading import make_reader, random_corpus, random_texts

TEXTS = random_texts([3, 5, 9])


@pytest.fixture
def folder(tiny_model, tmp_path):
    return Path(shutil.copytree(tiny_model("llama"), tmp_path / "model"))


def test_a_folder_is_identified_by_its_content(tiny_model, folder):
    original = find_checkpoint(tiny_model("llama"), None, Cache()).commit
    assert find_checkpoint(str(folder), None, Cache()).commit == original
    weights = load_file(folder / "model.safetensors")
    weights["model.norm.weight"] = weights["model.norm.weight"] * 2
    save_file(weights, folder / "model.safetensors")
    assert find_checkpoint(str(folder), None, Cache()).commit != original


def test_missing_weights_are_refused(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.layers.1.mlp.up_proj.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(AffexpError, match="would be random"):
        make_reader(str(folder))


def test_a_missing_tokenizer_is_refused(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(AffexpError, match="tokenizer"):
        make_reader(str(folder))


def test_a_models_own_code_does_not_run_unless_asked_for(folder):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, model_type="own", auto_map=classes)
    (folder / "own.py").write_text("raise SystemExit('this code ran')")
    with pytest.raises(AffexpError, match=r"model\.trust_remote_code=true"):
        make_reader(str(folder))


def test_random_weights_follow_the_protocol_seed(tiny_model):
    def features(weights, seed):
        release_model()
        sections = {"protocol": {"seed": seed}, "prompt": {"template": "Text: {text}"}}
        return (
            make_reader(tiny_model("llama"), model={"weights": weights}, **sections)
            .read(TEXTS)
            .features
        )

    first = features("random", 1)
    np.testing.assert_array_equal(features("random", 1), first)
    assert not np.allclose(features("random", 2), first)
    assert not np.allclose(features("pretrained", 1), first)


def test_weights_offloaded_by_accelerate_give_the_same_reading(tiny_model, tmp_path):
    reader = make_reader(tiny_model("llama"))
    whole = reader.task.model
    places = {f"model.{part}": "cpu" for part in ("embed_tokens", "layers.0", "norm", "rotary_emb")}
    places |= dict.fromkeys(["model.layers.1", "model.layers.2", "lm_head"], "disk")
    network = type(whole.network).from_pretrained(
        tiny_model("llama"), device_map=places, offload_folder=tmp_path
    )
    assert network.lm_head.weight.is_meta
    split = LanguageModel(network, whole.tokenizer, "causal", whole.settings)
    found = Reader(split, reader.task.question, make_settings()).read(TEXTS)
    np.testing.assert_allclose(found.features, reader.read(TEXTS).features, atol=1e-5)
    np.testing.assert_allclose(found.scores, reader.read(TEXTS).scores, atol=1e-5)


@pytest.mark.parametrize("quantization", ["8bit", "4bit"])
def test_quantized_weights_read_nearly_the_same(tmp_path, quantization):
    pytest.importorskip("bitsandbytes")
    # With avx512_bf16, bitsandbytes packs 4-bit weights in blocks of 32 outputs by 64 inputs.
    widths = {"hidden_size": 64, "intermediate_size": 128, "head_dim": 16}
    save_tiny_model("llama", tmp_path, initializer_range=0.05, **widths)
    exact, rough = (
        make_reader(str(tmp_path), model={"quantization": one}).read(TEXTS).features
        for one in (None, quantization)
    )
    error = np.linalg.norm(rough - exact) / np.linalg.norm(exact)
    assert 1e-3 < error < {"8bit": 0.05, "4bit": 0.3}[quantization]


def test_experts_offloaded_to_the_disk_give_the_same_reading(tiny_model, tmp_path, monkeypatch):
    expected = make_reader(tiny_model("mixtral")).read(TEXTS)
    release_model()
    places = {f"model.{part}": "cpu" for part in ("embed_tokens", "layers.0", "norm", "rotary_emb")}
    places |= {"model.layers.1": "disk", "model.layers.2": "disk", "lm_head": "cpu"}
    monkeypatch.setattr(pretrained, "device_map", lambda _: places)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    found = make_reader(tiny_model("mixtral")).read(TEXTS)
    assert list(tmp_path.glob("affexp-offload-*/*experts*"))
    release_model()
    assert not list(tmp_path.glob("affexp-offload-*"))
    np.testing.assert_allclose(found.features, expected.features, atol=1e-5)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)


@pytest.mark.parametrize(("dtype", "width"), [("float32", 4), ("bfloat16", 2)])
def test_the_memory_needed_is_printed_before_loading(folder, capsys, monkeypatch, dtype, width):
    def cramped(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(PreTrainedModel, "from_pretrained", cramped)
    with pytest.raises(AffexpError, match=r"do not fit.*model\.quantization"):
        make_reader(str(folder), model={"dtype": dtype})
    count = sum(weight.size for weight in load_file(folder / "model.safetensors").values())
    said = capsys.readouterr().err
    assert f"in {dtype}: its weights need about {count * width / 1000:.1f} kB" in said


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
DAMAGES = {
    "git lfs pull": lambda path: path.write_bytes(POINTER),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("layout", ["one.safetensors", "one.bin"])
def test_damaged_weights_are_named_with_the_remedy(folder, layout, damage):
    (folder / "model.safetensors").rename(folder / "one.safetensors")
    torch.save({"weight": torch.zeros(99)}, folder / "one.bin")
    index = "model.safetensors" if layout.endswith("tensors") else "pytorch_model.bin"
    (folder / f"{index}.index.json").write_text(json.dumps({"weight_map": {"weight": layout}}))
    require_loadable(find_checkpoint(str(folder), None, Cache()), make_settings().model)
    DAMAGES[damage](folder / layout)
    with pytest.raises(AffexpError, match=f"{layout} is .*{damage}"):
        make_reader(str(folder))


@pytest.mark.parametrize("damage", ["git lfs pull", "cut short"])
@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "tokenizer_config.json"])
def test_any_damaged_file_is_named(folder, name, damage):
    DAMAGES[damage](folder / name)
    with pytest.raises(AffexpError, match=f"{name} is .*{damage}"):
        make_reader(str(folder))


def test_random_weights_need_no_weight_files(folder):
    (folder / "model.safetensors").unlink()
    with pytest.raises(AffexpError, match="holds no weights"):
        make_reader(str(folder))
    assert make_reader(str(folder), model={"weights": "random"}).shape == (3, 32)


def test_weights_of_other_shapes_are_refused(folder):
    edit_config(folder, intermediate_size=40)
    with pytest.raises(AffexpError, match="other shapes"):
        make_reader(str(folder))


def test_a_sentencepiece_model_serves_as_the_tokenizer(folder, monkeypatch):
    sentencepiece = pytest.importorskip("sentencepiece")
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    with (folder / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(random_texts([9] * 20)),
            model_writer=file,
            model_type="bpe",
            vocab_size=320,
            byte_fallback=True,
            minloglevel=2,
        )
    reader = make_reader(str(folder), protocol="bare")
    prompt = reader.prompter.prompt(TEXTS[2])
    own = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    assert own.decode(prompt.ids[prompt.text.start :]) == TEXTS[2]
    assert reader.read(TEXTS).features.shape == (3, 3, 32)

    def unconverted(*_, **__):
        raise ValueError("`tiktoken` is required to read a `tiktoken` file.")

    release_model()
    monkeypatch.setattr(pretrained, "find_spec", lambda _: None)
    monkeypatch.setattr(pretrained.AutoTokenizer, "from_pretrained", unconverted)
    with pytest.raises(AffexpError, match=r"tokenizer\.model.*pip install sentencepiece"):
        make_reader(str(folder))


def test_parallel_residual_streams_are_refused_before_loading(folder):
    edit_config(folder, model_type="gemma3n", text_config={"altup_num_inputs": 4})
    with pytest.raises(AffexpError, match="4 residual streams"):
        prepare(make_settings(model=folder), random_corpus(30))


def test_a_cap_on_attention_changes_the_reading(tiny_model, tmp_path):
    save_tiny_model("gemma2", tmp_path, attn_logit_softcapping=1e4)
    capped, free = (make_reader(one).read(["I was so"]) for one in (tiny_model("gemma2"), tmp_path))
    assert abs(capped.features - free.features).max() > 0.01

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.lm import loadable
from affexp.lm.checkpoint import find_checkpoint
from tests.support.models import edit_config, load_tiny_model
from tests.support.reading import make_reader, random_texts

peft = pytest.importorskip("peft")

TEXTS = random_texts([3, 5, 9])
CONFIG = "adapter_config.json"


def save_adapter(base, folder):
    """Write a random adapter, and return the network and tokenizer that it belongs to."""
    network, tokenizer = load_tiny_model(base)
    torch.manual_seed(0)
    config = peft.LoraConfig(r=2, target_modules=["q_proj", "down_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(network, config)
    adapted.save_pretrained(folder)
    return adapted, tokenizer


@pytest.fixture
def adapter(tiny_model, tmp_path):
    save_adapter(shutil.copytree(tiny_model("llama"), tmp_path / "base"), tmp_path / "adapter")
    return tmp_path / "adapter"


@pytest.mark.parametrize(
    ("architecture", "beside_base"), [("llama", False), ("llama", True), ("qwen3_5", False)]
)
def test_an_adapter_reads_as_the_merged_model(tiny_model, tmp_path, architecture, beside_base):
    base, folder = tiny_model(architecture), tmp_path / "adapter"
    if beside_base:
        shutil.copytree(base, folder)
    adapted, tokenizer = save_adapter(base, folder)
    adapted.merge_and_unload().save_pretrained(tmp_path / "merged")
    tokenizer.save_pretrained(tmp_path / "merged")
    found, merged, before = (
        make_reader(str(one), protocol={"label_orders": 1}).read(TEXTS)
        for one in (folder, tmp_path / "merged", base)
    )
    np.testing.assert_allclose(found.features, merged.features, atol=1e-3)
    np.testing.assert_allclose(found.scores, merged.scores, atol=1e-3)
    assert np.abs(found.features - before.features).mean() > 0.1


@pytest.mark.parametrize("file", ["adapter/adapter_model.safetensors", "base/model.safetensors"])
def test_the_adapter_and_its_base_are_both_in_the_key(adapter, file):
    before, path = find_checkpoint(str(adapter), None, Cache()).commit, adapter.parent / file
    save_file({name: 2 * weight for name, weight in load_file(path).items()}, path)
    assert find_checkpoint(str(adapter), None, Cache()).commit != before


def test_an_adapters_own_tokenizer_and_a_base_beside_it_are_found(adapter):
    edit_config(adapter, CONFIG, base_model_name_or_path="../base")
    for path in (adapter.parent / "base").glob("tokenizer*"):
        shutil.copy(path, adapter)
    (adapter / "chat_template.jinja").write_text("Tuned: {{ messages[0].content }}")
    assert make_reader(str(adapter)).render("Hi.").startswith("Tuned: ")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"base_model_name_or_path": "/moved/away/base"}, "needs /moved.*Set base_model_name"),
        ({"base_model_name_or_path": None}, "names no base"),
        ({"base_model_name_or_path": "../adapter"}, "itself an adapter"),
        ({"peft_type": "PREFIX_TUNING"}, "only plain LoRA"),
        ({"target_modules": ["q_proj", "up_proj"]}, "does not fit"),
        ({"r": 3}, "does not fit"),
    ],
)
def test_an_adapter_that_cannot_work_is_refused(adapter, changes, message):
    edit_config(Path(adapter), CONFIG, **changes)
    with pytest.raises(AffexpError, match=message):
        make_reader(str(adapter))


def test_without_peft_the_extra_is_named(adapter, monkeypatch):
    monkeypatch.setattr(loadable, "find_spec", lambda _: None)
    with pytest.raises(AffexpError, match=r"\.\[lora\]"):
        make_reader(str(adapter))

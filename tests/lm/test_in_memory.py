import functools
import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
from accelerate.hooks import ModelHook, add_hook_to_module
from transformers import AutoTokenizer, LlamaForCausalLM
from transformers.models.llama import modeling_llama

from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.in_memory import adopt
from tests.support.models import load_tiny_model
from tests.support.reading import make_reader, random_texts

TEXTS = random_texts([3, 5, 9])
GENERATING = {"answer": "generate"}
LIMITS = {"tokens": 100}


class LongTextsDiffer(modeling_llama.LlamaMLP):
    def forward(self, hidden):
        return super().forward(hidden) * (1 + (hidden.shape[1] > LIMITS["tokens"]))


@pytest.fixture
def llama(tiny_model):
    return load_tiny_model(tiny_model("llama"))


def commit_of(network, tokenizer):
    with adopt(network, tokenizer) as model:
        return find_checkpoint(model["name"], None, Cache()).commit


def read(network, tokenizer, **changes):
    with adopt(network, tokenizer) as model:
        return make_reader(None, model=model | changes, protocol=GENERATING).read(TEXTS)


def mlp(network):
    return network.model.layers[1].mlp


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gpt2", "t5", "distilbert"])
def test_a_loaded_model_reads_as_its_folder_does_and_keeps_its_key(tiny_model, architecture):
    network, tokenizer = load_tiny_model(tiny_model(architecture))
    before = commit_of(network, tokenizer)
    found = read(network.train(), tokenizer)
    expected = make_reader(tiny_model(architecture), protocol=GENERATING).read(TEXTS)
    np.testing.assert_array_equal(found.features, expected.features)
    np.testing.assert_array_equal(found.scores, expected.scores)
    inputs = tokenizer("Some use", return_tensors="pt", truncation=True, max_length=2)
    network.base_model.get_encoder()(inputs.input_ids, output_hidden_states=True)
    assert commit_of(network, tokenizer) == before


def test_another_process_gives_the_same_key(tiny_model, llama):
    script = (
        "import sys; from affexp.lm.in_memory import adopt\n"
        "from tests.support.models import load_tiny_model\n"
        "with adopt(*load_tiny_model(sys.argv[1])) as model: print(model['name'])"
    )
    name = subprocess.check_output([sys.executable, "-c", script, tiny_model("llama")], text=True)
    read(*llama)
    assert name.strip().endswith(commit_of(*llama)[:12])


# None of these shows in the output on the trial text.
EDITS = {
    "weight": lambda network, _: network.model.embed_tokens.weight.data[4].add_(1e-3),
    "buffer": lambda network, _: network.model.rotary_emb.original_inv_freq.mul_(2),
    "config": lambda network, _: setattr(network.config, "max_position_embeddings", 512),
    "attribute": lambda network, _: setattr(mlp(network), "ablated", [3]),
    "class": lambda network, _: setattr(mlp(network), "__class__", LongTextsDiffer),
    "stop token": lambda network, _: setattr(network.generation_config, "eos_token_id", 4),
    "chat template": lambda _, tokenizer: setattr(tokenizer, "chat_template", "{{ messages }}"),
    "vocabulary": lambda _, tokenizer: tokenizer.add_tokens(["glee"]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_gives_a_new_and_lasting_key(llama, edit):
    before = commit_of(*llama)
    EDITS[edit](*llama)
    assert before != commit_of(*llama) == commit_of(*llama)


def test_the_key_follows_what_a_modules_code_uses(llama, monkeypatch):
    EDITS["class"](*llama)
    keys = {commit_of(*llama)}
    monkeypatch.setitem(LIMITS, "tokens", 200)
    keys.add(commit_of(*llama))
    monkeypatch.setattr(modeling_llama, "rotate_half", lambda hidden: hidden)
    assert len(keys | {commit_of(*llama)}) == 3


@pytest.mark.parametrize("way", ["hook", "pre-hook", "global", "forward", "class", "accelerate"])
def test_readings_are_never_reused_under_hooks(llama, way, monkeypatch, request):
    assert commit_of(*llama) == commit_of(*llama)
    module = mlp(llama[0])
    original = type(module).forward
    wrapped = functools.wraps(original)(lambda *arguments: original(*arguments))

    class OwnHook(ModelHook):
        pass

    {
        "hook": lambda: module.register_forward_hook(torch.no_grad()(lambda *_: None)),
        "pre-hook": lambda: module.register_forward_pre_hook(lambda *_: None),
        "global": lambda: request.addfinalizer(
            torch.nn.modules.module.register_module_forward_hook(lambda *_: None).remove
        ),
        "forward": lambda: setattr(module, "forward", functools.partial(wrapped, module)),
        "class": lambda: monkeypatch.setattr(type(module), "forward", wrapped),
        "accelerate": lambda: add_hook_to_module(module, OwnHook()),
    }[way]()
    assert commit_of(*llama) != commit_of(*llama)


def test_offloaded_weights_are_part_of_a_lasting_key(tiny_model, llama, tmp_path):
    def offloaded(name):
        llama[0].save_pretrained(tmp_path / name)
        places = {"model.embed_tokens": "disk", "lm_head": "cpu"}
        places |= {f"model.{part}": "cpu" for part in ("layers", "norm", "rotary_emb")}
        return LlamaForCausalLM.from_pretrained(
            tmp_path / name, device_map=places, offload_folder=tmp_path / "offloaded"
        )

    network = offloaded("first")
    before = commit_of(network, llama[1])
    np.testing.assert_allclose(read(network, llama[1]).features, read(*llama).features, atol=1e-5)
    assert commit_of(network, llama[1]) == before
    EDITS["weight"](*llama)
    assert commit_of(offloaded("second"), llama[1]) != before


def test_generation_settings_are_set_aside_and_everything_is_handed_back(llama):
    network, tokenizer = llama
    ids = tokenizer(TEXTS[0], return_tensors="pt").input_ids
    greedy = network.generate(ids, max_new_tokens=4)
    shipped = network.generation_config
    shipped.suppress_tokens = greedy[0, -4:].tolist()
    network.set_attn_implementation("eager")
    network.train().model.norm.eval()
    tokenizer.backend_tokenizer.enable_truncation(5)

    def state():
        modules = [
            (one.training, *one._forward_hooks, *one._forward_pre_hooks)
            for one in network.modules()
        ]
        attention = network.config._attn_implementation
        return modules, shipped.to_dict(), attention, tokenizer.backend_tokenizer.to_str()

    before = state()
    with pytest.raises(KeyboardInterrupt), adopt(network, tokenizer) as model:
        reader = make_reader(None, model=model, protocol=GENERATING)
        reader.read(TEXTS)
        assert torch.equal(reader.task.model.network.generate(ids, max_new_tokens=4), greedy)
        raise KeyboardInterrupt
    assert state() == before and network.generation_config is shipped


def test_after_the_block_the_model_is_let_go_and_its_name_explains_itself(tiny_model):
    network, tokenizer = load_tiny_model(tiny_model("llama"))
    with adopt(network, tokenizer) as model:
        make_reader(None, model=model).read(TEXTS)
    alive = weakref.ref(network)
    del network
    gc.collect()
    assert alive() is None
    with pytest.raises(AffexpError, match=r"was a model in memory.*save_pretrained"):
        find_checkpoint(model["name"], None, Cache())


def test_bad_arguments_are_explained(tiny_model, llama):
    network, tokenizer = llama
    for change in ({"weights": "random"}, {"dtype": "bfloat16"}, {"quantization": "8bit"}):
        with pytest.raises(AffexpError, match="read as it is"):
            read(network, tokenizer, **change)
    with pytest.raises(AffexpError, match="not a transformers model"):
        commit_of(tokenizer, network)
    with pytest.raises(AffexpError, match="tokenizer is missing"):
        commit_of(network, None)
    with pytest.raises(AffexpError, match="float64"):
        commit_of(network.double(), tokenizer)
    with pytest.raises(AffexpError, match="weights loaded"):
        commit_of(network.float().to("meta"), tokenizer)
    network.model.embed_tokens = torch.nn.Embedding(100, 32)
    with pytest.raises(AffexpError, match="own tokenizer"):
        commit_of(network, AutoTokenizer.from_pretrained(tiny_model("llama")))

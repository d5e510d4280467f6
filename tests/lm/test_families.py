"""Architectures beyond the usual decoder: each is read as a plain pass reads it, and once."""

import numpy as np
import pytest
import torch

from affexp.errors import AffexpError
from affexp.lm import batches
from tests.support.reading import hooked_features, make_reader, plain_scores, random_texts

# Some are equally long, and so share a batch. The last is longer than every window.
TEXTS = ["I was so", "you are not", "the day went", *random_texts([1, 7, 60])]
# Labels that share their first tokens, in two branches.
BRANCHING = ("anger", "disappointment", "disapproval", "disgust", "joyful", "joyless")
WRAPPED = "model.language_model.layers"
# The list of blocks, and what the line about packing names.
FAMILIES = {
    "gpt_neox": ("gpt_neox.layers", None),
    "mistral3": (WRAPPED, None),
    "qwen3_vl": (WRAPPED, None),
    "gemma3": (WRAPPED, "past 96 tokens, where the window slides"),
    "gpt_oss": ("model.layers", "past 16 tokens, where the window slides"),
    "phi3": ("model.layers", "rotary frequencies"),
    "qwen3_5": ("model.layers", "linear_attention"),
    "llama4": ("model.layers", "chunked_attention"),
    "mamba": ("backbone.layers", "not packed for this model"),
    "falcon": ("transformer.h", "no custom attention mask"),
    "gpt_neo": ("transformer.h", "no custom attention mask"),
    "rwkv": ("rwkv.blocks", "passes"),
    "t5gemma": ("layers", None),
}


def assert_reads_plainly(reader, blocks):
    model, reading = reader.task.model, reader.read(TEXTS)
    for item in (1, 5):
        expected = hooked_features(reader, TEXTS[item], blocks)
        np.testing.assert_allclose(reading.features[:, item], expected, atol=2e-4, rtol=1e-4)
    np.testing.assert_allclose(reading.scores[1], plain_scores(reader, TEXTS[1]), atol=2e-4)
    if reader.task.new_tokens:
        ids = torch.tensor([reader.prompter.prompt(TEXTS[1]).ids])
        output = model.network.generate(
            ids, attention_mask=torch.ones_like(ids), max_new_tokens=reader.task.new_tokens
        )
        new = output[0, ids.shape[1] if model.kind == "causal" else 1 :]
        assert reading.written[1] == model.tokenizer.decode(new, skip_special_tokens=True)


@pytest.mark.parametrize("architecture", FAMILIES)
def test_a_family_reads_as_a_plain_pass_and_says_why_it_is_not_packed(
    tiny_model, capsys, architecture
):
    blocks, cause = FAMILIES[architecture]
    protocol = {"label_orders": 2, "answer": "generate", "pooling": "prompt"}
    reader = make_reader(tiny_model(architecture), BRANCHING, protocol=protocol)
    assert len(reader.task.labels.branches) > 1 or reader.task.model.kind != "causal"
    assert_reads_plainly(reader, blocks)
    lines = [line for line in capsys.readouterr().err.splitlines() if "not packed" in line]
    assert [cause in line for line in lines] == [True] * bool(cause)


@pytest.mark.parametrize("architecture", ["mamba", "mistral3", "t5gemma"])
def test_bare_texts_are_pooled_late_on_every_kind(tiny_model, architecture):
    reader = make_reader(tiny_model(architecture), protocol={"preset": "bare", "pooling": "late"})
    expected = hooked_features(reader, TEXTS[4], FAMILIES[architecture][0])
    np.testing.assert_allclose(reader.read(TEXTS).features[:, 4], expected, atol=2e-4, rtol=1e-4)


def tokens_read(reader):
    """How many tokens, padding included, go through the first block."""
    reader.read(TEXTS[-1:])
    counts = []
    with reader.task.sites[0].register_forward_hook(
        lambda _, __, out: counts.append((out if torch.is_tensor(out) else out[0]).numel() // 32)
    ):
        reader.read(TEXTS[:3])
    return sum(counts)


@pytest.mark.parametrize("architecture", ["qwen3_5", "mamba", "gpt_oss"])
def test_an_unpacked_prompt_is_read_once(tiny_model, architecture):
    reader = make_reader(tiny_model(architecture), BRANCHING, protocol={"label_orders": 1})
    prompts = [reader.prompter.prompt(text) for text in TEXTS[:3]]
    branches = sum(map(len, reader.task.labels.branches))
    # Mamba forgets its state when it is given several tokens, so it reads each prefix again.
    shared = 0 if architecture == "mamba" else prompts[0].text.start
    assert tokens_read(reader) <= sum(len(one.ids) - shared + branches for one in prompts) + shared


def test_a_model_without_a_state_scores_one_branch_in_the_pass_that_pools(tiny_model):
    reader = make_reader(tiny_model("rwkv"))
    (branch,) = reader.task.labels.branches
    longest = max(len(reader.prompter.prompt(text).ids) for text in TEXTS[:3])
    assert tokens_read(reader) == 3 * (longest + len(branch))
    assert_reads_plainly(reader, "rwkv.blocks")


def test_a_label_may_merge_with_the_end_of_an_unpacked_prompt(tiny_model, monkeypatch):
    tokenizer = make_reader(tiny_model("falcon")).task.model.tokenizer
    monkeypatch.setattr(tokenizer, "chat_template", "<s>{{ messages[0].content }} to ")
    protocol = {"answer": "generate", "pooling": "last"}
    reader = make_reader(tiny_model("falcon"), BRANCHING, protocol=protocol, prompt={"cue": ""})
    assert reader.task.labels.overlap == 1 and reader.batcher.continues
    assert_reads_plainly(reader, "transformer.h")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_model_that_drops_its_state_is_found_out(tiny_model, dtype):
    def batcher():
        return make_reader(tiny_model("falcon"), model={"dtype": dtype}).batcher

    model = make_reader(tiny_model("falcon"), model={"dtype": dtype}).task.model
    assert batcher().continues and batcher().shares_prefixes
    with model.network.register_forward_pre_hook(
        lambda _, args, kwargs: (args, kwargs | {model.cache_name: None}), with_kwargs=True
    ):
        assert not batcher().continues and not batcher().shares_prefixes


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS out of memory")])
def test_running_out_of_memory_in_the_trial_is_not_taken_for_a_verdict(
    tiny_model, monkeypatch, error
):
    def cramped(*_):
        raise error

    monkeypatch.setattr(batches, "read_flat", cramped)
    with pytest.raises(AffexpError, match="out of memory on a trial"):
        make_reader(tiny_model("llama"))


def test_blocks_that_give_several_vectors_for_a_token_are_refused(tiny_model):
    last = make_reader(tiny_model("llama")).task.sites[-1]
    with (
        last.register_forward_hook(lambda _, __, out: out.expand(4, *out.shape)),
        pytest.raises(AffexpError, match=r"Layer 2 gives the shape \(4, "),
    ):
        make_reader(tiny_model("llama"))

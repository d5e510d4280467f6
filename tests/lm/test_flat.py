"""Packed prompts in a single row, through our attention function."""

import numpy as np
import pytest
import torch

from tests.support.reading import hooked_features, make_reader, plain_scores, random_texts

# Two are equally long, and the last attends in several blocks.
TEXTS = ["I was so", "you are not", *random_texts([1, 7, 90])]


@pytest.mark.parametrize(
    ("architecture", "flattens"),
    [("llama", True), ("qwen3", True), ("gpt2", True), ("gemma2", False), ("gpt_oss", False)],
)
def test_only_plain_attention_is_replaced(tiny_model, architecture, flattens):
    reader = make_reader(tiny_model(architecture))
    before = reader.task.model.config._attn_implementation
    reader.read(TEXTS[:1])
    assert reader.packing_limit and reader.batcher.flattens == flattens
    assert reader.task.model.config._attn_implementation == before != "affexp_flat"


def test_no_padding_is_read_and_the_prefix_once(tiny_model):
    reader = make_reader(tiny_model("llama"), protocol={"label_orders": 1})
    shapes = []
    with reader.task.sites[0].register_forward_hook(lambda _, __, out: shapes.append(out.shape)):
        output = reader.read(TEXTS)
    prompts = [reader.prompter.prompt(text) for text in TEXTS]
    prefix, tree = min(one.text.start for one in prompts), len(reader.task.labels.nodes) - 1
    assert tree and len(prompts[-1].text) > 64 and {rows for rows, _, _ in shapes} == {1}
    own = sum(len(prompt.ids) - prefix + tree for prompt in prompts)
    assert sum(tokens for _, tokens, _ in shapes) == prefix + own
    for item, text in enumerate(TEXTS):
        expected = hooked_features(reader, text, "model.layers")
        np.testing.assert_allclose(output.features[:, item], expected, atol=2e-4, rtol=1e-4)
        np.testing.assert_allclose(output.scores[item], plain_scores(reader, text), atol=2e-4)


def test_attention_that_takes_more_keeps_its_own_function(tiny_model):
    attention = make_reader(tiny_model("llama")).task.sites[1].self_attn
    with attention.register_forward_pre_hook(
        lambda _, args, kwargs: (args, kwargs | {"sinks": torch.zeros(4)}), with_kwargs=True
    ):
        reader = make_reader(tiny_model("llama"))
    assert reader.packing_limit and not reader.batcher.flattens

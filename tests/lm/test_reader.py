import warnings

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from affexp.errors import AffexpError
from affexp.lm import batches
from affexp.lm.budget import Batch, one_in_each_row
from affexp.lm.packed import ROW_TOKENS, pack
from tests.support.models import WINDOW
from tests.support.reading import make_reader, plain_features, plain_scores, random_texts

PACKED = ["gemma2", "mistral", "llama", "qwen2", "qwen3", "gpt2", "granite"]
# Short texts share rows; the last ones are longer than the sliding window.
TEXTS = random_texts([1, 3, 4, 6, 2, 9, 5, 3, 7, WINDOW, WINDOW + 20])
TWO_ORDERS = {"label_orders": 2}


def assert_reads_as_one_at_a_time(reader, pooling="text"):
    with warnings.catch_warnings():
        warnings.simplefilter("error", FutureWarning)
        reading = reader.read(TEXTS)
    for item, text in enumerate(TEXTS):
        expected = plain_features(reader, text, pooling)
        np.testing.assert_allclose(reading.features[:, item], expected, atol=2e-4, rtol=1e-4)
        if item % 3 == 0 and reader.task.model.kind != "encoder":
            np.testing.assert_allclose(reading.scores[item], plain_scores(reader, text), atol=2e-4)


@pytest.mark.parametrize("architecture", [*PACKED, "bloom", "t5", "distilbert"])
def test_reading_equals_one_plain_pass_per_item(tiny_model, architecture):
    reader = make_reader(tiny_model(architecture), protocol=TWO_ORDERS)
    lengths = [len(reader.prompter.prompt(text).ids) for text in TEXTS]
    packed = sum(length + 8 < reader.packing_limit for length in lengths)
    assert packed >= 7 if architecture in PACKED else packed == 0
    assert max(lengths) > WINDOW
    assert_reads_as_one_at_a_time(reader)


@pytest.mark.parametrize("architecture", ["gemma2", "llama"])
@pytest.mark.parametrize("pooling", ["prompt", "last"])
def test_other_poolings_with_an_order_per_item(tiny_model, architecture, pooling):
    reader = make_reader(tiny_model(architecture), protocol={"preset": "paper", "pooling": pooling})
    assert_reads_as_one_at_a_time(reader, pooling)


def test_a_prompt_that_starts_with_the_text_has_no_prefix(tiny_model):
    reader = make_reader(tiny_model("gpt2"), prompt={"template": "{text} ({labels})"})
    assert reader.prompter.prompt(TEXTS[0]).text.start == 0
    assert_reads_as_one_at_a_time(reader)


def test_a_token_that_spans_the_prompt_and_the_label(tiny_model):
    reader = make_reader(tiny_model("llama"), protocol=TWO_ORDERS)
    tokenizer = reader.task.model.tokenizer
    original = tokenizer.chat_template
    tokenizer.chat_template = original.replace("assistant\n", "assistant ")
    try:
        reader = make_reader(tiny_model("llama"), protocol=TWO_ORDERS, prompt={"cue": ""})
        assert reader.task.labels.overlap == 1
        assert_reads_as_one_at_a_time(reader)
    finally:
        tokenizer.chat_template = original


@pytest.mark.parametrize("architecture", ["gemma2", "mistral", "llama", "gpt2", "bloom", "t5"])
def test_continuations_equal_greedy_decoding(tiny_model, architecture):
    reader = make_reader(tiny_model(architecture), ("anger", "joy"), protocol="paper")
    written = reader.read(TEXTS).written
    model = reader.task.model
    for item, text in enumerate(TEXTS):
        ids = torch.tensor([model.tokenizer(reader.render(text)).input_ids])
        output = model.network.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=8)
        new = output[0, ids.shape[1] if model.kind == "causal" else 1 :]
        assert written[item] == model.tokenizer.decode(new, skip_special_tokens=True)


@pytest.mark.parametrize("way", ["packed", "continued", "plain"])
@pytest.mark.parametrize(
    ("reply", "written", "answers"),
    [
        (" was so happy", " was so", {"first_token": 1, "generate": 1}),
        ("\n was so happy", "\n was so", {"first_token": -1, "generate": 1}),
        (" wasx so happy", " wasx so happy", {"first_token": 1, "generate": -1}),
    ],
)
def test_each_rule_on_a_scripted_reply(tiny_model, way, reply, written, answers):
    for rule, answer in answers.items():
        reader = make_reader(
            tiny_model("llama"), ("anger", "was"), protocol={"answer": rule, "max_new_tokens": 12}
        )
        reader.batcher.packing_limit *= way == "packed"
        reader.batcher.continues, reader.batcher.shares_prefixes = way == "continued", False
        model = reader.task.model
        script = [*model.tokenizer(reply, add_special_tokens=False).input_ids, 2]
        steps = iter(script)

        def force(_network, _args, inputs, output, steps=steps):
            if inputs.get("use_cache"):
                output.logits[..., next(steps)] += 1e4

        with model.network.register_forward_hook(force, with_kwargs=True):
            output = reader.read(["Hi."])
        assert (output.written, output.generated.tolist()) == ([written], [answer])


def test_the_prefix_is_computed_once_and_never_altered(tiny_model):
    reader = make_reader(tiny_model("llama"), protocol={"label_orders": 1})
    first, second = reader.read(TEXTS), reader.read(TEXTS)
    assert reader.batcher._prefix.cache_info().misses == 1
    np.testing.assert_array_equal(first.features, second.features)


def test_input_embeddings_are_pooled_over_the_text(tiny_model):
    reader = make_reader(tiny_model("llama"))
    prompt = reader.prompter.prompt(TEXTS[3])
    table = reader.task.model.network.get_input_embeddings().weight.detach().numpy()
    expected = table[[prompt.ids[token] for token in prompt.text]].mean(axis=0)
    np.testing.assert_allclose(reader.read(TEXTS).embeddings[3], expected, atol=1e-6)


def test_bfloat16_is_packed_and_close_to_float32(tiny_model):
    exact = make_reader(tiny_model("llama")).read(TEXTS).features
    reader = make_reader(tiny_model("llama"), model={"dtype": "bfloat16"})
    assert reader.packing_limit
    assert 0 < np.linalg.norm(reader.read(TEXTS).features - exact) < 0.05 * np.linalg.norm(exact)


def test_a_model_that_ignores_the_mask_is_not_packed(tiny_model):
    reader = make_reader(tiny_model("llama"))
    network = reader.task.model.network
    assert reader.packing_limit

    def drop_positions(_, args, kwargs):
        return args, kwargs | {"position_ids": None}

    with network.register_forward_pre_hook(drop_positions, with_kwargs=True):
        assert make_reader(tiny_model("llama")).packing_limit == 0


@pytest.mark.parametrize("way", ["read_flat", "read_packed"])
def test_batches_shrink_when_memory_runs_out(tiny_model, monkeypatch, way):
    reader = make_reader(tiny_model("llama"), protocol={"label_orders": 1})
    reader.batcher.flattens = way == "read_flat"
    expected, read, sizes = reader.read(TEXTS), getattr(batches, way), []

    def cramped(task, prefix, rows):
        sizes.append(len(rows))
        if len(rows) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return read(task, prefix, rows)

    monkeypatch.setattr(batches, way, cramped)
    room = 1
    np.testing.assert_allclose(reader.read(TEXTS).features, expected.features, atol=1e-4)
    assert sizes[0] > 1
    room = 0
    with pytest.raises(AffexpError, match="quantization"):
        reader.read(TEXTS)


def test_overflow_is_refused_with_the_fix(tiny_model):
    reader = make_reader(tiny_model("llama"))
    overflow = reader.task.sites[0].mlp.register_forward_hook(lambda _, __, out: out * torch.inf)
    with overflow, pytest.raises(AffexpError, match=r"model\.dtype=bfloat16"):
        reader.read(TEXTS)


@given(st.lists(st.integers(1, 2 * ROW_TOKENS), min_size=1, max_size=60))
def test_packing_places_each_item_once_within_the_row_length(lengths):
    rows = pack(lengths)
    assert sorted(item for row in rows for item in row) == list(range(len(lengths)))
    assert all(len(row) == 1 or sum(lengths[item] for item in row) <= ROW_TOKENS for row in rows)


@given(st.lists(st.integers(1, 60), max_size=40), st.integers(1, 200), st.booleans())
def test_splitting_keeps_each_row_once_within_the_budget(lengths, tokens, is_padded):
    rows = one_in_each_row(dict(enumerate(lengths)))
    parts = list(Batch(rows, dict(enumerate(lengths)), None, is_padded).split(tokens))
    assert [row for part in parts for row in part.rows] == rows
    for part in parts:
        own = [lengths[item] for (item,) in part.rows]
        assert len(own) == 1 or (len(own) * max(own) if is_padded else sum(own)) <= tokens
        assert list(part.split(tokens)) == [part]

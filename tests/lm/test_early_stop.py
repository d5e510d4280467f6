"""Reading some layers and no answers: the same vectors, and no work above the last of them."""

import numpy as np
import pytest

from affexp.lm.reader import Reader
from affexp.lm.tokenwise import TokenReader
from affexp.settings import make_settings
from tests.support.models import WINDOW
from tests.support.reading import hooked_features, make_reader, random_texts

TEXTS = random_texts([1, 3, 9, 5, WINDOW + 20])


def modules_run(read, modules):
    """What `read` returns, and which of the modules it ran."""
    ran = set()
    hooks = [module.register_forward_pre_hook(lambda m, _: ran.add(m)) for module in modules]
    output = read()
    for hook in hooks:
        hook.remove()
    return output, [module in ran for module in modules]


@pytest.mark.parametrize(
    ("architecture", "protocol"),
    [
        ("llama", {"preset": "bare"}),
        ("gemma2", {"preset": "robust", "pooling": "prompt", "site": "attention"}),
        ("mamba", {"preset": "paper"}),
        ("t5", {"preset": "robust"}),
    ],
)
def test_some_layers_equal_those_of_a_whole_reading(tiny_model, architecture, protocol):
    whole = make_reader(tiny_model(architecture), protocol=protocol)
    task = whole.task
    part = Reader(task.model, task.question, make_settings(protocol=protocol), layers=[1])
    head = task.model.network.get_output_embeddings()
    output, ran = modules_run(lambda: part.read(TEXTS), [*task.sites, head])
    assert ran == [True, True, False, False]
    assert (part.depth, part.shape, output.scores.shape) == (3, (1, 32), (len(TEXTS), 0))
    expected = whole.read(TEXTS)
    np.testing.assert_allclose(output.features, expected.features[[1]], atol=1e-4)
    np.testing.assert_allclose(output.embeddings, expected.embeddings, atol=1e-6)


def test_bare_texts_never_reach_the_output_head(tiny_model):
    reader = make_reader(tiny_model("llama"), protocol="bare")
    head = reader.task.model.network.get_output_embeddings()
    assert modules_run(lambda: reader.read(TEXTS), [reader.task.sites[-1], head])[1] == [
        True,
        False,
    ]


def test_tokens_are_measured_up_to_the_last_layer_asked_for(tiny_model):
    task = make_reader(tiny_model("llama")).task

    def measure(reader, layers):
        return reader.projections([[1, 9, 8]], np.ones((layers, 1, 32)), "Measuring")

    part, whole = (TokenReader(task.model, "mlp", layers) for layers in ([1, 0], [1, 0, 2]))
    output, ran = modules_run(lambda: measure(part, 2), task.sites)
    assert ran == [True, True, False]
    np.testing.assert_array_equal(output[0][0], measure(whole, 3)[0][0][:2])
    np.testing.assert_array_equal(output[1][0], measure(whole, 3)[1][0][:2])


def test_a_model_that_loops_over_its_blocks_is_read_to_the_end(tiny_model, monkeypatch):
    reader = make_reader(tiny_model("distilbert"), protocol="bare")
    stack = reader.task.model.network.transformer
    once = stack.forward

    def twice(hidden_states, **inputs):
        return once(once(hidden_states, **inputs).last_hidden_state, **inputs)

    monkeypatch.setattr(stack, "forward", twice)
    reader = make_reader(tiny_model("distilbert"), protocol="bare")
    expected = hooked_features(reader, TEXTS[2], "transformer.layer")[3:]
    np.testing.assert_allclose(reader.read(TEXTS).features[:, 2], expected, atol=1e-4)

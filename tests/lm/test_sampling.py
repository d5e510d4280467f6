import numpy as np
import pytest
import torch
from transformers import TemperatureLogitsWarper, TopKLogitsWarper

from affexp import Direction
from affexp.lm.plain import generate
from affexp.lm.sampling import Sampler, _Nucleus
from affexp.settings import make_settings
from tests.support.reading import make_reader

QUICK = {"samples": 3, "max_new_tokens": 6}


@pytest.mark.parametrize(
    "architecture", ["llama", "gemma2", "gpt2", "bloom", "qwen3_vl", "gpt_oss", "qwen3_5", "mamba"]
)
def test_samples_and_surprisals_equal_the_models_own(tiny_model, architecture):
    model = make_reader(tiny_model(architecture)).task.model
    sampler = Sampler(model, make_settings(seed=4, steering=QUICK))
    batches = []
    options = {"temperature": 0.95, "top_p": 0.85, "top_k": 30, "repetition_penalty": 1.45}
    with Direction({1: np.linspace(-2, 2, 32)}, "tiny").applied(model.network, 1):
        with model.network.get_input_embeddings().register_forward_pre_hook(
            lambda _, arguments: batches.append(arguments[0].shape)
        ):
            samples = sampler.sample()
        torch.manual_seed(4)
        assert samples == generate(model, sampler.ids, do_sample=True, max_new_tokens=6, **options)

    # Mamba forgets its state when it is given several tokens, so each sample reads its prompt.
    prefilled = sum(rows for rows, tokens in batches if tokens > 1)
    assert prefilled == len(sampler.ids if architecture == "mamba" else set(sampler.ids))

    samples = [new[: number % 7] for number, new in enumerate(samples)]
    for prompt, new, found in zip(sampler.ids, samples, sampler.surprisal(samples), strict=True):
        labels = torch.tensor([[-100] * len(prompt) + new])
        loss = model.network(torch.tensor([[*prompt, *new]]), labels=labels).loss.item()
        assert found == pytest.approx(loss * len(new) if new else 0, rel=1e-4)


def test_tokens_that_tie_with_the_last_of_the_top_k_stay():
    logits = torch.tensor([[3.0, 1, 1, 1, 0], [5, 4, 3, 2, 1]])
    expected = TopKLogitsWarper(2)(None, TemperatureLogitsWarper(0.5)(None, logits))
    assert torch.equal(_Nucleus(0.5, 2, 1)(None, logits), expected)


@pytest.mark.parametrize(
    ("reading", "steering", "templated"),
    [(True, "auto", True), (False, "auto", False), (False, True, True), (True, False, False)],
)
def test_steering_has_its_own_choice_of_chat_template(tiny_model, reading, steering, templated):
    model = make_reader(tiny_model("llama")).task.model
    settings = make_settings(prompt={"chat": reading}, steering={"chat": steering})
    prompt = model.tokenizer.decode(Sampler(model, settings).ids[0])
    assert prompt.endswith("assistant\n" if templated else "<s>Write one sentence.")

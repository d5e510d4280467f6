import numpy as np
import pytest
import torch

from affexp.lm.direction import Direction
from affexp.lm.pushes import Pusher, top_tokens
from tests.support.reading import make_reader

PROMPTS, WORDS = ["He feels", "I was so "], ["joy", "fear", "disgust", "disgusted", "very calm"]


@torch.inference_mode()
def plain_log_p(model, push, prompt, whole):
    """One forward pass for one sequence, after a start token."""
    first, ids = (
        [1, *model.tokenizer(text, add_special_tokens=False).input_ids] for text in (prompt, whole)
    )
    with Direction({1: push}, "").applied(model.network, 1):
        log_p = model.network(torch.tensor([ids])).logits[0].log_softmax(-1)
    return [log_p[place - 1, ids[place]].item() for place in range(len(first), len(ids))]


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "gemma2", "bloom"])
def test_whole_words_and_perplexity_equal_a_plain_pass_for_each(tiny_model, architecture):
    model = make_reader(tiny_model(architecture), model={"batch_tokens": 24}).task.model
    pushes, pusher = np.random.default_rng(0).normal(size=(3, 32)), Pusher(model, 1)
    # Bloom sizes its position bias by the input's batch.
    assert pusher._widens == (architecture != "bloom")
    parts = [
        plain_log_p(model, push, prompt.strip(), f"{prompt.strip()} {word}")
        for push in pushes
        for prompt in PROMPTS
        for word in WORDS
    ]
    assert min(map(len, parts)) == 1 < max(map(len, parts))
    found = pusher.words(PROMPTS, WORDS, pushes)
    assert found.ravel() == pytest.approx(list(map(sum, parts)), abs=1e-3)

    texts = ["I was so happy that the day went well", "I was"]
    scores = [[plain_log_p(model, push, "", text)[:5] for text in texts] for push in pushes]
    expected = [np.exp(-np.concatenate(some).mean()) for some in scores]
    assert pusher.perplexities(texts, 5, pushes) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_top_tokens_go_through_the_final_norm_without_its_bias(tiny_model, architecture):
    model = make_reader(tiny_model(architecture)).task.model
    base = model.network.base_model
    norm = base.norm if architecture == "llama" else base.ln_f
    vectors = torch.randn(3, 32, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        norm.weight.copy_(torch.linspace(0.2, 2, 32))
        logits, ids = model.network.lm_head(norm(vectors)).topk(4)
        if architecture == "gpt2":
            norm.bias.fill_(3)
        tokens, found = top_tokens(model, vectors.numpy(), 4)
        # The loaded model is shared with later tests.
        norm.weight.fill_(1)
        getattr(norm, "bias", torch.zeros(1)).zero_()
    assert tokens == [[model.tokenizer.decode([token]) for token in row] for row in ids.tolist()]
    assert found == pytest.approx(logits.numpy(), abs=1e-4)

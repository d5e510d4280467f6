"""A reader for a tiny model, and the slow, obvious way to get what it returns."""

import re
from contextlib import ExitStack

import numpy as np
import torch

from affexp.cache import Cache
from affexp.data.corpus import Corpus
from affexp.settings import make_settings
from affexp.study.prompted import PromptedModel

LABELS = ("anger", "disappointment", "disapproval", "disgust", "joy")
WORDS = re.findall(
    r"\S+", "I was so happy that the day went well and you are not going to believe it , !"
)


def make_reader(folder, labels=LABELS, model=None, **sections):
    settings = make_settings(model={"name": folder, "device": "cpu"} | (model or {}), **sections)
    return PromptedModel(settings, labels, Cache()).reader()


def random_texts(lengths, seed=0):
    draw = np.random.default_rng(seed)
    return [" ".join(draw.choice(WORDS, length)) for length in lengths]


def random_corpus(items, labels=("anger", "joy", "neutral"), seed=0):
    texts = random_texts([8] * items, seed)
    return Corpus.of(texts, [labels[item % len(labels)] for item in range(items)])


def tokenize(tokenizer, prompt):
    chat = prompt.startswith("<s>")
    return tokenizer(prompt, add_special_tokens=not chat, return_offsets_mapping=True)


@torch.inference_mode()
def plain_features(reader, text, pooling):
    """One item through the model's own forward pass: layers x width."""
    model = reader.task.model
    prompt = reader.render(text)
    found = tokenize(model.tokenizer, prompt)
    base = model.body.base_model
    names = ("norm", "ln_f", "final_layer_norm")
    final_norm = next((getattr(base, name) for name in names if hasattr(base, name)), None)
    before_norm = []
    hook = (final_norm or base).register_forward_pre_hook(lambda _, args: before_norm.extend(args))
    states = list(
        base(input_ids=torch.tensor([found.input_ids]), output_hidden_states=True).hidden_states[1:]
    )
    hook.remove()
    if final_norm is not None:
        states[-1] = before_norm[0]
    start = prompt.rindex(text)
    tokens = {
        "text": [
            i
            for i, (a, b) in enumerate(found.offset_mapping)
            if b > start and a < start + len(text)
        ],
        "prompt": list(range(len(found.input_ids))),
        "last": [-1],
    }[pooling]
    return torch.cat(states)[:, tokens].mean(dim=1).numpy()


@torch.inference_mode()
def hooked_features(reader, text, blocks):
    """One item, unpadded and with no cache, at the list of modules `blocks`: layers x width."""
    model, prompt, outputs = reader.task.model, reader.prompter.prompt(text), []
    with ExitStack() as hooks:
        for block in model.body.get_submodule(blocks):
            hooks.enter_context(block.register_forward_hook(lambda _, __, out: outputs.append(out)))
        model.body(input_ids=torch.tensor([prompt.ids]), use_cache=False)
    states = torch.cat([out if isinstance(out, torch.Tensor) else out[0] for out in outputs])
    return states[:, prompt.pooled(reader.task.pooling)].mean(dim=1).numpy()


@torch.inference_mode()
def plain_scores(reader, text):
    """A forward pass for each label, summed over the shortest run that no other label has."""
    model, words = reader.task.model, reader.task.question.words
    prompt = reader.render(text)
    stem = tokenize(model.tokenizer, prompt).input_ids
    if model.kind == "causal":
        gap = "" if prompt[-1].isspace() else " "
        whole = [tokenize(model.tokenizer, prompt + gap + word).input_ids for word in words]
        start = max(n for n in range(len(stem) + 1) if all(ids[:n] == stem[:n] for ids in whole))
    else:
        # The token that the model's own `generate` starts with.
        first = model.network.generate(torch.tensor([stem]), max_new_tokens=1)[0, 0].item()
        spelled = [model.tokenizer(word).input_ids for word in words]
        whole, start = [[first, *(t for t in ids if t != first)] for ids in spelled], 1
    scores = []
    for ids in whole:
        stop = next(
            n for n in range(start, len(ids) + 1) if sum(o[:n] == ids[:n] for o in whole) == 1
        )
        if model.kind == "causal":
            logits = model.network(torch.tensor([ids])).logits
        else:
            logits = model.network(
                torch.tensor([stem]), decoder_input_ids=torch.tensor([ids])
            ).logits
        log_p = logits[0].log_softmax(-1)
        scores.append(sum(log_p[n - 1, ids[n]].item() for n in range(start, stop)))
    return np.array(scores)

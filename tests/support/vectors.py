"""Small runs of the step `vectors`, and a model in which its steering is known to work."""

from functools import cache

import numpy as np
import torch

from affexp.analyses.vectors import step
from affexp.api.checks import prepare
from affexp.cache import Cache
from affexp.data.corpus import Corpus
from affexp.settings import make_settings
from tests.support.models import load_tiny_model, save_tiny_model
from tests.support.reading import random_texts

# Each has a mark that stands for it in the texts.
LABELS = ("anger", "desire", "fear", "grief", "joy", "love", "pride", "relief", "sadness")
MARKS = "#$%&*+=@^"


@cache
def _neutral():
    keeper = Cache.temporary()
    (keeper.root / "neutral.txt").write_text("\n".join(random_texts([9, 4, 12, 7, 15], seed=9)))
    return keeper


def neutral_file():
    return str(_neutral().root / "neutral.txt")


def marked_corpus(items=10, seed=0, marks=MARKS, labels=LABELS):
    """Random words, and then the label's mark a few times."""
    gold = np.arange(items * len(labels)) % len(labels)
    texts = random_texts(np.resize([5, 9, 7, 4], len(gold)), seed)
    marked = [text + f" {marks[label]}" * 3 for text, label in zip(texts, gold, strict=True)]
    return Corpus.of(marked, [labels[label] for label in gold])


def save_copying_model(folder, seed=0, planted=True):
    """An untrained Llama with tied embeddings. If `planted`, each mark means its label's word."""
    save_tiny_model("llama", folder, seed, tie_word_embeddings=True, initializer_range=0.05)
    network, tokenizer = load_tiny_model(folder)
    tokenizer.add_tokens([f" {label}" for label in LABELS])
    table = network.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight
    for label, mark in zip(LABELS, MARKS, strict=True) if planted else ():
        [word], [sign] = tokenizer([f" {label}", mark], add_special_tokens=False).input_ids
        with torch.no_grad():
            table[sign] = table[word]
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def vectors_study(model, corpus=None, seed=0, **sections):
    own = {
        "model": {"name": model, "dtype": "float32", "device": "cpu"},
        "protocol": {"preset": "bare", "pooling": "late"},
        "analysis": {"steps": ["vectors"], "permutations": 199},
        "vectors": {"neutral": neutral_file()},
    }
    merged = {name: own.get(name, {}) | sections.get(name, {}) for name in own | sections}
    return prepare(make_settings(seed, **merged), corpus or marked_corpus())


def save_vectors(study, folder):
    """Write the step's files alone, which is all that traces and steering need."""
    findings = step.analyse(study)
    for name, content in findings.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return findings


@torch.inference_mode()
def plain_states(network, ids):
    """Each block's output in one plain forward pass: layers x tokens x width."""
    base = (network.get_encoder() if network.config.is_encoder_decoder else network).base_model
    names = [name for name in ("norm", "ln_f", "final_layer_norm") if hasattr(base, name)]
    last = []
    with getattr(base, names[0] if names else "embeddings").register_forward_pre_hook(
        lambda _, arguments: last.extend(arguments)
    ):
        states = list(base(input_ids=torch.tensor([ids]), output_hidden_states=True).hidden_states)
    return torch.cat([*states[1:-1], last[0] if names else states[-1]]).numpy()

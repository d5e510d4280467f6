"""What the checks run on: a Gemma-2 with random weights, and texts from the demo corpus."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, Gemma2Config, PreTrainedTokenizerFast

from affexp.data.corpus import Corpus
from affexp.data.sources import load_source
from affexp.settings import make_settings

_SPECIAL = {"pad_token": "<pad>", "eos_token": "<eos>", "bos_token": "<bos>"}


@dataclass(frozen=True)
class Size:
    """How much work the checks do.

    `config` is the model's shape. `compared` texts are read on both devices, and `timed` texts for
    speed, where each baseline gets `tokens`. The probes have `classes` of up to `largest` items,
    and scikit-learn has `workers`.
    """

    config: dict[str, int]
    compared: int
    timed: int
    tokens: int
    batch_sizes: tuple[int, ...]
    classes: int
    largest: int
    workers: int

    @property
    def width(self) -> int:
        return self.config["hidden_size"]

    @property
    def few_classes(self) -> int:
        """The number of classes where the CPU's side is slow."""
        return min(self.classes, 6)


GEMMA_2_9B = Size(
    config={
        "vocab_size": 256_000,
        "hidden_size": 3584,
        "intermediate_size": 14_336,
        "num_hidden_layers": 42,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
        "head_dim": 256,
    },
    compared=96,
    timed=4096,
    tokens=40_000,
    batch_sizes=(16, 64, 128),
    classes=20,
    largest=2200,
    workers=-1,
)
TINY = Size(
    config={
        "vocab_size": 4096,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "head_dim": 16,
    },
    compared=8,
    timed=32,
    tokens=400,
    batch_sizes=(4,),
    classes=3,
    largest=120,
    workers=1,
)


def random_gemma(size: Size, device: str, **changes: int) -> Any:
    """The network in bfloat16. Its weights are drawn on the device; a CPU would take minutes."""
    # The soft caps, the window, the context and the special tokens are Gemma2Config's defaults.
    config = Gemma2Config(**size.config | changes, query_pre_attn_scalar=size.config["head_dim"])
    torch.manual_seed(0)
    with torch.device(device):
        return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


@cache
def demo_tokenizer() -> PreTrainedTokenizerFast:
    """A tokenizer in which, as in Gemma's, common words and the prompt's are one token each."""
    demo, prompt = _demo(), make_settings().prompt
    listings = [", ".join(labels) for labels in (demo.labels, demo.labels[::-1])]
    frames = [prompt.template.format(labels=listing, text=prompt.cue) for listing in listings]
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=TINY.config["vocab_size"],
        special_tokens=list(_SPECIAL.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([*(f" {text}" for text in demo.texts), *frames * 10], trainer)
    backend.post_processor = processors.TemplateProcessing(
        single="<bos> $A", special_tokens=[("<bos>", backend.token_to_id("<bos>"))]
    )
    return PreTrainedTokenizerFast(tokenizer_object=backend, **_SPECIAL)


def joined_texts(lengths: list[int]) -> Corpus:
    """A corpus under the demo's 28 labels, whose texts each join this many of the demo's."""
    demo, draw = _demo(), np.random.default_rng(0)
    picks = [draw.choice(len(demo.texts), length) for length in lengths]
    texts = tuple(" ".join(demo.texts[index] for index in row) for row in picks)
    return Corpus(texts, demo.labels, demo.gold[[row[0] for row in picks]])


@cache
def _demo() -> Corpus:
    demo = load_source(make_settings(dataset="demo").dataset)
    assert isinstance(demo, Corpus)
    return demo

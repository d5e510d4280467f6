"""The models behind the worlds that need a real tokenizer.

An untrained one is the folder of its config and tokenizer, which lives as long as its `Cache`.
"""

from functools import cache
from typing import Any

import numpy as np

from affexp.cache import Cache

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WIDTH = 32


@cache
def trained_embeddings() -> tuple[Any, np.ndarray]:
    """MODEL's tokenizer, and its input embeddings."""
    from transformers import AutoModel, AutoTokenizer

    table = AutoModel.from_pretrained(MODEL).get_input_embeddings().weight
    return AutoTokenizer.from_pretrained(MODEL), table.detach().float().numpy()


@cache
def small_llama() -> Cache:
    """An untrained Llama of three narrow blocks."""
    from transformers import AutoTokenizer, LlamaConfig

    keeper, tokenizer = Cache.temporary(), AutoTokenizer.from_pretrained(MODEL)
    LlamaConfig(
        architectures=["LlamaForCausalLM"],
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=3,
        num_attention_heads=2,
        # Large enough for the blocks to change the embeddings, as they do in a wide model.
        initializer_range=0.1,
    ).save_pretrained(keeper.root)
    tokenizer.save_pretrained(keeper.root)
    return keeper


@cache
def tied_llama() -> Cache:
    """`small_llama` with tied embeddings and weak blocks, so that it passes its words on."""
    from transformers import AutoConfig, AutoTokenizer

    keeper, plain = Cache.temporary(), small_llama().root
    changes = {"tie_word_embeddings": True, "initializer_range": 0.05}
    AutoConfig.from_pretrained(plain, **changes).save_pretrained(keeper.root)
    AutoTokenizer.from_pretrained(plain).save_pretrained(keeper.root)
    return keeper

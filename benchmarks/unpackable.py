"""Models that cannot be packed, with random weights and SmolLM2's tokenizer."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
# A hybrid of convolutions and attention goes on from its state after the prefix. Mamba cannot.
ARCHITECTURES = {
    "lfm2": {
        "intermediate_size": 1536,
        "block_auto_adjust_ff_dim": False,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "layer_types": ["conv", "conv", "full_attention"] * 4,
    },
    "mamba": {},
}


def save_random_model(architecture: str, folder: Path) -> None:
    """Save 12 blocks that are as wide as SmolLM2-135M's."""
    tokenizer = AutoTokenizer.from_pretrained(_TOKENIZER)
    shape = {"hidden_size": 576, "num_hidden_layers": 12, "vocab_size": len(tokenizer)}
    config = AutoConfig.for_model(architecture, **shape, **ARCHITECTURES[architecture])
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)

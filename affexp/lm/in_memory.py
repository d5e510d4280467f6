"""Read with a model that the user has already loaded, and perhaps edited."""

import copy
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePath
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from affexp.console import say
from affexp.errors import AffexpError
from affexp.lm.checkpoint import IN_MEMORY, Checkpoint, adopted
from affexp.lm.fingerprint import Unhashable, fingerprint
from affexp.lm.loading import input_device, neutral_generation

_DTYPES = {torch.float32: "float32", torch.bfloat16: "bfloat16", torch.float16: "float16"}
_TRIAL_TEXT = "I was so happy, and then afraid."


@contextmanager
def adopt(network: Any, tokenizer: Any) -> Iterator[dict[str, str]]:
    """Yield the `model` settings that stand for an already loaded model during the block.

    Args:
        network: A transformers model. It is handed back as it was given.
        tokenizer: Its fast tokenizer.

    Example:
        with adopt(network, tokenizer) as model:
            settings = make_settings(model=model)
    """
    _check(network, tokenizer)
    # Every call of a tokenizer resets its padding and truncation.
    tokenizer = copy.deepcopy(tokenizer)
    with ExitStack() as restore:
        for module in network.modules():
            restore.callback(setattr, module, "training", module.training)
        # `train` and `eval` also switch transformers' kernels, so the flags alone would not do.
        restore.callback(network.train, network.training)
        network.eval()
        if shipped := getattr(network, "generation_config", None):
            restore.callback(setattr, network, "generation_config", shipped)
            network.generation_config = neutral_generation(shipped)
        checkpoint = _identify(network, tokenizer)
        if checkpoint.name not in adopted:
            adopted[checkpoint.name] = checkpoint, network, tokenizer
            restore.callback(adopted.pop, checkpoint.name)
        device = input_device(network)
        yield {
            "name": checkpoint.name,
            "dtype": checkpoint.stored_dtype,
            "device": str(device) if device.type == "cuda" else device.type,
        }


def _check(network: Any, tokenizer: Any) -> None:
    if not isinstance(network, PreTrainedModel):
        raise AffexpError(
            f"The model is a {type(network).__name__}, not a transformers model. Give what "
            "`from_pretrained` returns; of a wrapper, give the model inside, such as a pipeline's "
            "`.model` or a LoRA model's `.get_base_model()`."
        )
    if not isinstance(tokenizer, PreTrainedTokenizerBase) or not tokenizer.is_fast:
        raise AffexpError(
            "A loaded model needs its fast tokenizer, as `AutoTokenizer.from_pretrained` returns "
            f"it, but the tokenizer is {'missing' if tokenizer is None else type(tokenizer)}."
        )
    if network.dtype not in _DTYPES:
        raise AffexpError(
            f"The model's weights are {network.dtype}. Convert them to one of "
            f"{', '.join(_DTYPES.values())}, as with `.float()`."
        )
    rows = getattr(network.get_input_embeddings(), "num_embeddings", tokenizer.vocab_size)
    if tokenizer.vocab_size > rows:
        raise AffexpError(
            f"The tokenizer has {tokenizer.vocab_size} tokens and the model only {rows}. "
            "Give the model's own tokenizer."
        )


def _identify(network: Any, tokenizer: Any) -> Checkpoint:
    # The trial comes first, since some modules settle their state during a forward pass.
    output = _trial_output(network, tokenizer)
    try:
        commit = fingerprint(network, tokenizer, output)
    except Unhashable as part:
        say(f"The model has {part}, so its readings are never reused.")
        commit = secrets.token_hex(16)
    config = network.config.to_dict() | {
        "architectures": [base.__name__ for base in type(network).__mro__],
        "dtype": _DTYPES[network.dtype],
    }
    origin = PurePath(network.name_or_path).name or type(network).__name__
    return Checkpoint(f"{IN_MEMORY}{origin}@{commit[:12]}", commit, False, config)


@torch.no_grad()
def _trial_output(network: Any, tokenizer: Any) -> torch.Tensor:
    """The output on a fixed text, which also shows edits to the functions that modules call."""
    try:
        ids = tokenizer(_TRIAL_TEXT, return_tensors="pt").input_ids.to(input_device(network))
        decoder = {"decoder_input_ids": ids} if network.config.is_encoder_decoder else {}
        return network(input_ids=ids, **decoder).to_tuple()[0].cpu()
    except (RuntimeError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise AffexpError(
            "The model fails on a short text. Check that it is a language model with its weights "
            f"loaded, and that the tokenizer is its own. The cause: {error}"
        ) from error

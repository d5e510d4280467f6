"""Add a LoRA adapter to the network of its base model."""

import warnings
from typing import Any

from safetensors import SafetensorError, safe_open

from affexp.errors import AffexpError
from affexp.lm.checkpoint import Checkpoint
from affexp.lm.hub import first_line
from affexp.lm.loadable import MERGE_ADVICE
from affexp.lm.model_files import ADAPTER_WEIGHTS, require_whole


def add_adapter(network: Any, checkpoint: Checkpoint, offload_folder: str) -> None:
    """Put the adapter's layers into the network. Merging them would round them away at 16 bits."""
    from peft import PeftModel

    _fetch_weights(checkpoint)
    try:
        with warnings.catch_warnings():
            # peft goes on with layers that change nothing.
            warnings.filterwarnings("error", "Found missing adapter keys")
            PeftModel.from_pretrained(
                network, str(checkpoint.folder), offload_folder=offload_folder
            )
    except (UserWarning, ValueError, RuntimeError, TypeError, KeyError, SafetensorError) as error:
        raise AffexpError(
            f"The adapter {checkpoint.name} does not fit its base model: {first_line(error)[:200]} "
            f"Check base_model_name_or_path in its adapter_config.json. Or else: {MERGE_ADVICE}"
        ) from None


def adapts_wrapper(checkpoint: Checkpoint) -> bool:
    """Whether this is an adapter that was trained on a text model inside its vision wrapper."""
    if checkpoint.base is None:
        return False
    _fetch_weights(checkpoint)
    if checkpoint.weights[0].suffix != ".safetensors":
        return False
    with safe_open(checkpoint.weights[0], "np") as file:
        names = file.keys()
    return any(".language_model." in name for name in names)


def _fetch_weights(checkpoint: Checkpoint) -> None:
    path = next(filter(None, map(checkpoint.file, ADAPTER_WEIGHTS)), None)
    if path is None:
        raise AffexpError(f"{checkpoint.name} has no {' or '.join(ADAPTER_WEIGHTS)}.")
    require_whole(path)

"""Refuse what is sure to fail in loading or reading a model, from its files alone."""

from importlib.util import find_spec
from pathlib import Path

from affexp.errors import AffexpError
from affexp.lm.checkpoint import Checkpoint
from affexp.lm.hub import ADAPTER_CONFIG
from affexp.lm.model_files import (
    ADAPTER_WEIGHTS,
    MODEL_WEIGHTS,
    read_json,
    require_whole,
    vocabulary_file,
)
from affexp.settings import ModelSettings

MERGE_ADVICE = "Merge it into its base with peft's `merge_and_unload`, and save the result."
# Config keys that count a model's residual streams: Gemma-3n's AltUp, and hyper-connections.
_STREAM_KEYS = ("altup_num_inputs", "hc_mult")


def require_loadable(checkpoint: Checkpoint, settings: ModelSettings) -> None:
    """Raise AffexpError for a damaged file, a missing extra or an unreadable architecture.

    Files that are not downloaded yet are not checked, and none is downloaded.
    """
    streams = max(checkpoint.text_config.get(key) or 1 for key in _STREAM_KEYS)
    if streams > 1:
        raise AffexpError(
            f"{checkpoint.name} carries {streams} residual streams side by side, so a token has no "
            "single vector in a layer. Pool the stream that you want yourself, and analyse it with "
            "dataset=features, or choose another model."
        )
    if settings.weights == "pretrained":
        if checkpoint.base and checkpoint.folder:
            _require_lora(checkpoint.name, checkpoint.folder)
            require_weights(checkpoint.base)
        require_weights(checkpoint)
    for one in filter(None, (checkpoint, checkpoint.base)):
        if one.folder and (vocabulary := vocabulary_file(one.folder)):
            for path in (vocabulary, *one.folder.glob("tokenizer_config.json")):
                require_whole(path)
            break


def require_weights(checkpoint: Checkpoint) -> None:
    """Raise unless a folder's weights, or those downloaded so far, are whole."""
    files = checkpoint.weights
    if checkpoint.is_folder and not files and "transformers_weights" not in checkpoint.config:
        names = ADAPTER_WEIGHTS if checkpoint.base else MODEL_WEIGHTS
        raise AffexpError(
            f"{checkpoint.name} holds no weights: none of {', '.join(names)}. Copy them there, or "
            "write them with `save_pretrained`."
        )
    for path in files:
        if checkpoint.is_folder or path.exists():
            require_whole(path)


def _require_lora(name: str, folder: Path) -> None:
    adapter = read_json(folder / ADAPTER_CONFIG)
    # These act through peft's own forward pass, and would silently do nothing.
    kind = "activated LoRA" if adapter.get("alora_invocation_tokens") else adapter.get("peft_type")
    if kind != "LORA":
        raise AffexpError(
            f"{name} is an adapter of the type {kind}, and only plain LoRA adapters are loaded. "
            f"If it changes weights: {MERGE_ADVICE}"
        )
    if find_spec("peft") is None:
        raise AffexpError(f'The LoRA adapter {name} needs an extra: pip install ".[lora]".')

"""Load a model and its tokenizer. The last one stays loaded for the next job of a sweep."""

import gc
import inspect
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers import GenerationConfig

from affexp.errors import AffexpError
from affexp.lm.checkpoint import Checkpoint, Kind, adopted
from affexp.lm.hardware import choose_batch_tokens, choose_device
from affexp.lm.loadable import require_loadable
from affexp.lm.pretrained import load_network, load_tokenizer
from affexp.settings import ModelSettings


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """A loaded transformers model, with its tokenizer and the settings that chose it."""

    network: Any
    tokenizer: Any
    kind: Kind
    settings: ModelSettings

    @property
    def body(self) -> Any:
        """The part of the network that reads the prompt."""
        two_parts = self.network.config.is_encoder_decoder
        return self.network.get_encoder() if two_parts else self.network

    @property
    def config(self) -> Any:
        """The config of the blocks that read the prompt."""
        return text_config(self.body)

    @property
    def device(self) -> torch.device:
        return input_device(self.network)

    @property
    def on_cpu(self) -> bool:
        """Whether a CPU does all the work. `device` is the CPU for offloaded weights, too."""
        return choose_device(self.settings.device).type == "cpu"

    @property
    def batch_tokens(self) -> int:
        """The most tokens in a batch."""
        return choose_batch_tokens(self.settings, self.config)

    @property
    def is_exact(self) -> bool:
        """Whether it computes in float32, so that two ways to one result agree closely."""
        return self.network.dtype == torch.float32 and not self.settings.quantization

    @property
    def context_length(self) -> int:
        """The most tokens that the model takes at once."""
        positions = getattr(self.config, "max_position_embeddings", None)
        if self.kind == "causal" and positions:
            return positions
        # RoBERTa counts two positions that no token can have; its tokenizer knows better.
        return min(positions or 2**31, self.tokenizer.model_max_length)

    @property
    def steady_length(self) -> int:
        """The most tokens before later ones change the rotary frequencies of earlier ones."""
        rotary = getattr(self.config, "rope_parameters", None) or {}
        if rotary.get("rope_type") == "longrope":
            return min(self.context_length, rotary["original_max_position_embeddings"])
        return self.context_length

    @property
    def cache_name(self) -> str:
        """What the model calls its KV cache or state. transformers 5.17 would ignore `cache`."""
        taken = inspect.signature(self.network.forward).parameters
        older = ("past_key_values", "cache_params", "state")
        return next((name for name in older if name in taken), "cache")

    @property
    def stop_tokens(self) -> list[int]:
        stops = self.network.generation_config.eos_token_id
        return [] if stops is None else [stops] if isinstance(stops, int) else list(stops)

    @property
    def decoder_start(self) -> int:
        """The token that the decoder of an encoder-decoder model starts from, as in `generate`."""
        config = self.network.generation_config
        start = config.decoder_start_token_id
        return config.bos_token_id if start is None else start

    def forget_positions(self) -> None:
        """Drop the offsets that Qwen's vision wrappers keep from the last batch they generated."""
        if hasattr(self.network.base_model, "rope_deltas"):
            self.network.base_model.rope_deltas = None


_loaded: dict[tuple[Checkpoint, ModelSettings, int], LanguageModel] = {}


def load_model(checkpoint: Checkpoint, settings: ModelSettings, seed: int) -> LanguageModel:
    """The checkpoint's model, ready to read. `seed` draws the weights of `model.weights=random`."""
    if checkpoint.name in adopted:
        return _adopted_model(checkpoint, settings)
    key = (checkpoint, settings, seed if settings.weights == "random" else 0)
    if key not in _loaded:
        release_model()
        require_loadable(checkpoint, settings)
        transformers.logging.disable_progress_bar()
        tokenizer = load_tokenizer(checkpoint, settings)
        network = load_network(checkpoint, settings, seed).eval()
        if checkpoint.kind != "encoder":
            network.generation_config = neutral_generation(network.generation_config)
        _loaded[key] = LanguageModel(network, tokenizer, checkpoint.kind, settings)
    return _loaded[key]


def release_model() -> None:
    """Free the memory of the model that `load_model` has kept."""
    if _loaded:
        _loaded.clear()
        gc.collect()
        torch.cuda.empty_cache()


def text_config(body: Any) -> Any:
    """The config of a network's text blocks, or of its encoder's where it has two parts."""
    return getattr(body.config, "encoder", body.config).get_text_config()


def input_device(network: Any) -> torch.device:
    """The device for a model's inputs. accelerate moves them on, also to offloaded weights."""
    return torch.device("cpu") if network.device.type == "meta" else network.device


def _adopted_model(checkpoint: Checkpoint, settings: ModelSettings) -> LanguageModel:
    asked = settings.weights, settings.quantization, settings.dtype
    if asked != ("pretrained", None, checkpoint.stored_dtype):
        raise AffexpError(
            "A loaded model is read as it is, so model.weights, model.quantization and model.dtype "
            "cannot be set. Change the model itself, or give its id or folder."
        )
    _, network, tokenizer = adopted[checkpoint.name]
    return LanguageModel(network, tokenizer, checkpoint.kind, settings)


def neutral_generation(shipped: Any) -> GenerationConfig:
    """The checkpoint's special tokens without its sampling settings, which would alter answers."""
    tokens = ("bos_token_id", "eos_token_id", "decoder_start_token_id")
    return GenerationConfig(
        pad_token_id=shipped.pad_token_id or 0, **{name: getattr(shipped, name) for name in tokens}
    )

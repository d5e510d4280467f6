"""Load a model and its tokenizer. The last one stays loaded for the next job of a sweep."""

import gc
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BitsAndBytesConfig,
    GenerationConfig,
)

from affexp.console import say
from affexp.errors import AffexpError
from affexp.lm.checkpoint import Checkpoint, Kind, adopted, explaining_access
from affexp.lm.hardware import choose_device, choose_dtype
from affexp.settings import ModelSettings

_LOADERS: dict[Kind, Any] = {
    "causal": AutoModelForCausalLM,
    "encoder-decoder": AutoModelForSeq2SeqLM,
    "encoder": AutoModel,
}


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
        return self.network.config.get_text_config()

    @property
    def device(self) -> torch.device:
        return input_device(self.network)

    @property
    def context_length(self) -> int:
        """The most tokens that the model takes at once."""
        positions = getattr(self.config, "max_position_embeddings", None)
        if self.kind == "causal" and positions:
            return positions
        # RoBERTa counts two positions that no token can have; its tokenizer knows better.
        return min(positions or 2**31, self.tokenizer.model_max_length)

    @property
    def stop_tokens(self) -> list[int]:
        stops = self.network.generation_config.eos_token_id
        return [] if stops is None else [stops] if isinstance(stops, int) else list(stops)


_loaded: dict[tuple[Checkpoint, ModelSettings, int], LanguageModel] = {}


def load_model(checkpoint: Checkpoint, settings: ModelSettings, seed: int) -> LanguageModel:
    """The checkpoint's model, ready to read. `seed` draws the weights of `model.weights=random`."""
    if checkpoint.name in adopted:
        return _adopted_model(checkpoint, settings)
    key = (checkpoint, settings, seed if settings.weights == "random" else 0)
    if key not in _loaded:
        release_model()
        say(f"Loading {checkpoint.name}")
        transformers.logging.disable_progress_bar()
        with explaining_access(checkpoint.name):
            try:
                tokenizer = _load_tokenizer(checkpoint, settings)
                network = _load_network(checkpoint, settings, seed).eval()
            except (ValueError, ImportError) as error:
                raise _unloadable(checkpoint, error) from None
        _loaded[key] = LanguageModel(network, tokenizer, checkpoint.kind, settings)
    return _loaded[key]


def release_model() -> None:
    """Free the memory of the model that `load_model` has kept."""
    if _loaded:
        _loaded.clear()
        gc.collect()
        torch.cuda.empty_cache()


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


def _source(checkpoint: Checkpoint, settings: ModelSettings) -> dict[str, Any]:
    return {"revision": checkpoint.revision, "trust_remote_code": settings.trust_remote_code}


def _load_tokenizer(checkpoint: Checkpoint, settings: ModelSettings) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(checkpoint.name, **_source(checkpoint, settings))
    # With no tokenizer files, transformers builds one that knows only its special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise AffexpError(
            f"{checkpoint.name} has no tokenizer.json, which is needed to find a text's tokens. "
            "Save a fast tokenizer beside the model with `tokenizer.save_pretrained`."
        )
    return tokenizer


def _load_network(checkpoint: Checkpoint, settings: ModelSettings, seed: int) -> Any:
    loader, source = _LOADERS[checkpoint.kind], _source(checkpoint, settings)
    dtype = getattr(torch, choose_dtype(settings, checkpoint.stored_dtype))
    device = choose_device(settings.device)
    if settings.weights == "random":
        config = AutoConfig.from_pretrained(checkpoint.name, **source)
        # Drawn on the CPU, so that a seed gives the same weights on every device.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network = loader.from_config(
                config, dtype=dtype, trust_remote_code=settings.trust_remote_code
            ).to(device)
    else:
        network, report = loader.from_pretrained(
            checkpoint.name,
            dtype=dtype,
            device_map="auto" if device == torch.device("cuda") else {"": device},
            output_loading_info=True,
            **_quantization(settings, dtype),
            **source,
        )
        if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
            raise AffexpError(
                f"{checkpoint.name} lacks {len(missing)} weights, such as {missing[0]}, which "
                "would be random. Save the whole model with `save_pretrained`."
            )
    if checkpoint.kind != "encoder":
        network.generation_config = neutral_generation(network.generation_config)
    return network


def _quantization(settings: ModelSettings, dtype: torch.dtype) -> dict[str, Any]:
    if settings.quantization is None:
        return {}
    if settings.quantization == "8bit":
        # Outlier columns are picked per batch, which would tie an item to its neighbours.
        config = BitsAndBytesConfig(load_in_8bit=True, llm_int8_threshold=0.0)
    else:
        config = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    return {"quantization_config": config}


def neutral_generation(shipped: Any) -> GenerationConfig:
    """The checkpoint's special tokens without its sampling settings, which would alter answers."""
    tokens = ("bos_token_id", "eos_token_id", "decoder_start_token_id")
    return GenerationConfig(
        pad_token_id=shipped.pad_token_id or 0, **{name: getattr(shipped, name) for name in tokens}
    )


def _unloadable(checkpoint: Checkpoint, error: Exception) -> AffexpError:
    if "trust_remote_code" in str(error):
        return AffexpError(
            f"{checkpoint.name} comes with its own Python code. Read that code, and if you trust "
            "it, set model.trust_remote_code=true."
        )
    cause = str(error).strip().partition("\n")[0]
    return AffexpError(f"transformers cannot load {checkpoint.name}: {cause}")

"""Build a checkpoint's tokenizer and network with transformers, and explain its failures."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pickle import UnpicklingError
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from rich.filesize import decimal
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BitsAndBytesConfig,
)

from affexp.console import say
from affexp.errors import AffexpError
from affexp.lm.adapter import adapts_wrapper, add_adapter
from affexp.lm.checkpoint import Checkpoint, Kind
from affexp.lm.hardware import choose_device, choose_dtype, is_out_of_memory
from affexp.lm.hub import explaining_access, first_line
from affexp.lm.loadable import require_loadable
from affexp.lm.model_files import vocabulary_file
from affexp.settings import ModelSettings

_LOADERS: dict[Kind, Any] = {
    "causal": AutoModelForCausalLM,
    "encoder-decoder": AutoModelForSeq2SeqLM,
    "encoder": AutoModel,
}
_FAILURES = (
    *(OSError, ValueError, TypeError, KeyError, ImportError, RuntimeError, MemoryError),
    *(StrictDataclassError, SafetensorError, UnpicklingError),
)


def load_tokenizer(checkpoint: Checkpoint, settings: ModelSettings) -> Any:
    """The checkpoint's fast tokenizer, with its chat template."""
    owner = checkpoint.tokenizer_source
    name, revision = owner.source
    # Random weights are never downloaded, and so need not be here.
    if settings.weights == "random" and owner.folder and (owner.folder / "tokenizer.json").exists():
        name, revision = str(owner.folder), None
    with _explaining(checkpoint, settings):
        config = _load_config(checkpoint, settings)
        # transformers mends some tokenizers, which it knows by their model's id.
        config.name_or_path = (checkpoint.base or checkpoint).name
        try:
            tokenizer = AutoTokenizer.from_pretrained(
                name, revision=revision, config=config, trust_remote_code=settings.trust_remote_code
            )
        except (ValueError, ImportError):
            _require_converter(owner)
            raise
    # With no tokenizer files, transformers builds one that knows only its special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise AffexpError(
            f"{owner.name} has no tokenizer.json or tokenizer.model that gives a text's tokens "
            "with their places. Save a fast tokenizer beside the model with `save_pretrained`."
        )
    tokenizer.chat_template = tokenizer.chat_template or checkpoint.chat_template
    return tokenizer


def load_network(checkpoint: Checkpoint, settings: ModelSettings, seed: int) -> Any:
    """The checkpoint's network on its device. `seed` draws `model.weights=random`."""
    whole = checkpoint.base or checkpoint
    name, revision = whole.source
    dtype = choose_dtype(settings, whole.stored_dtype)
    device = choose_device(settings.device)
    options = {"trust_remote_code": settings.trust_remote_code, "dtype": getattr(torch, dtype)}
    with _explaining(checkpoint, settings):
        config = _load_config(checkpoint, settings)
        if getattr(config.get_text_config(decoder=True), "attn_logit_softcapping", None):
            # transformers 5.17 would choose SDPA, which drops the cap without a word.
            options["attn_implementation"] = "eager"
        loader = _loader(checkpoint, config)
        with torch.device("meta"):
            size = _weight_bytes(loader.from_config(config, **options), settings.quantization)
        about = "at most" if "quantization_config" in whole.config else "about"
        say(
            f"Loading {checkpoint.name} on {device} in {settings.quantization or dtype}: its "
            f"weights need {about} {decimal(size)}."
        )
        if settings.weights == "random":
            # Drawn on the CPU, so that a seed gives the same weights on every device.
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                return loader.from_config(config, **options).to(device)
        # Experts are fused as they load, so those that go to the disk have to be written anew.
        offloaded = TemporaryDirectory(prefix="affexp-offload-")
        network, report = loader.from_pretrained(
            name,
            revision=revision,
            device_map=device_map(device),
            offload_folder=offloaded.name,
            output_loading_info=True,
            **_quantization(settings, options["dtype"]),
            **options,
        )
        weakref.finalize(network, offloaded.cleanup)
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise AffexpError(
            f"{whole.name} lacks {len(missing)} weights, such as {missing[0]}, which "
            "would be random. Save the whole model with `save_pretrained`."
        )
    # An adapter that lies beside its base is loaded with it.
    if whole.folder != checkpoint.folder:
        add_adapter(network, checkpoint, offloaded.name)
    return network


def device_map(device: torch.device) -> str | dict[str, Any]:
    """Where the weights go. `cuda` spreads them over the GPUs, main memory and the disk."""
    return "auto" if device == torch.device("cuda") else {"": device}


@contextmanager
def _explaining(checkpoint: Checkpoint, settings: ModelSettings) -> Iterator[None]:
    """Turn transformers' failures into the cause and the remedy."""
    name = checkpoint.name
    try:
        with nullcontext() if (checkpoint.base or checkpoint).is_here else explaining_access(name):
            yield
    except _FAILURES as error:
        # It may have been downloaded since the last check.
        require_loadable(checkpoint, settings)
        if is_out_of_memory(error):
            raise AffexpError(
                f"The weights of {name} do not fit into the memory. Set model.quantization=8bit or "
                "4bit, or use model.device=cuda, which spreads them over all GPUs and offloads."
            ) from None
        if "No space left" in str(error):
            raise AffexpError(
                f"The disk is too full to offload weights of {name} to {gettempdir()}. Set TMPDIR "
                "to a folder on a larger one, or set model.quantization=8bit or 4bit."
            ) from None
        if "trust_remote_code" in str(error):
            raise AffexpError(
                f"{name} comes with its own Python code. Read that code, and if you trust it, set "
                "model.trust_remote_code=true."
            ) from None
        if "ignore_mismatched_sizes" in str(error):
            raise AffexpError(
                f"The weights of {name} have other shapes than its config.json states. Save the "
                "model again with `save_pretrained`."
            ) from None
        raise AffexpError(f"transformers cannot load {name}: {first_line(error)}") from error


def _load_config(checkpoint: Checkpoint, settings: ModelSettings) -> Any:
    whole = checkpoint.base or checkpoint
    # The config is always here, but the code that it may name is not.
    name, revision = whole.source if "auto_map" in whole.config else (str(whole.folder), None)
    return AutoConfig.from_pretrained(
        name, revision=revision, trust_remote_code=settings.trust_remote_code
    )


def _require_converter(checkpoint: Checkpoint) -> None:
    """Without sentencepiece, transformers takes its file for tiktoken's, and asks for that."""
    vocabulary = vocabulary_file(checkpoint.folder) if checkpoint.folder else None
    if vocabulary and vocabulary.suffix == ".model" and find_spec("sentencepiece") is None:
        raise AffexpError(
            f"{checkpoint.name} has {vocabulary.name} and no tokenizer.json. To read that file: "
            "pip install sentencepiece protobuf."
        ) from None


def _loader(checkpoint: Checkpoint, config: Any) -> Any:
    """The auto class. A text model that has none of its own is loaded inside its vision wrapper."""
    wrapped = checkpoint.kind == "causal" and type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if wrapped and (type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or adapts_wrapper(checkpoint)):
        return AutoModelForImageTextToText
    return _LOADERS[checkpoint.kind]


def _weight_bytes(skeleton: Any, quantization: str | None) -> int:
    """The size of a network's weights. Of its matrices, the linear layers' are quantised."""
    sizes = {id(weight): weight.numel() * weight.element_size() for weight in skeleton.parameters()}
    for module in skeleton.modules() if quantization else ():
        if isinstance(module, torch.nn.Linear) and module is not skeleton.get_output_embeddings():
            sizes[id(module.weight)] = module.weight.numel() // (2 if quantization == "4bit" else 1)
    return sum(sizes.values())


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

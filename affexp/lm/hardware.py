"""Choose the device, number type and batch size from the hardware."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from affexp.errors import AffexpError
from affexp.settings import ModelSettings

_CPU_BATCH_TOKENS = 1024
# Without its GPU kernels, Mamba holds a whole state for every token.
_CPU_SCAN_TOKENS = 128
_ACCELERATOR_BATCH_TOKENS = 16384
_SMALLER_BATCHES = "The device runs out of memory. Lower model.batch_tokens, or use shorter texts."


def process_share() -> tuple[int, int]:
    """This process's rank, and the number of processes that `accelerate launch` started."""
    if "LOCAL_RANK" not in os.environ:
        return 0, 1
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def choose_device(requested: str) -> torch.device:
    """The device that `model.device` asks for. `cuda` with no index means all visible GPUs."""
    gpus = torch.cuda.device_count()
    if requested == "auto":
        requested = "cuda" if gpus else "mps" if torch.backends.mps.is_available() else "cpu"
    device = torch.device(requested)
    if device.type == "cuda" and gpus:
        _require_driver()
    if (device.type == "cuda" and (device.index or 0) >= gpus) or (
        device.type == "mps" and not torch.backends.mps.is_available()
    ):
        raise AffexpError(f"model.device={requested} is not available here. Use model.device=auto.")
    if requested == "cuda" and process_share()[1] > 1:
        return torch.device("cuda", int(os.environ["LOCAL_RANK"]) % gpus)
    return device


def _require_driver() -> None:
    """Raise if CUDA cannot start. GPUs are counted without it, so they may be seen all the same."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return
    # The rest of torch's message is advice and a place in its source.
    said = "".join(f" torch says: {str(one.message).partition('. ')[0]}." for one in caught[:1])
    raise AffexpError(
        f"There is a GPU, but torch {torch.__version__} cannot use it, most often because its "
        f"driver is too old for this build.{said} Update the driver, or install a torch built for "
        "the CUDA version that `nvidia-smi` shows (https://pytorch.org/get-started). To use the "
        'CPU, set model.device=cpu, or hide the GPU with CUDA_VISIBLE_DEVICES="".'
    )


def choose_dtype(settings: ModelSettings, stored: str) -> str:
    """The number type that `model.dtype` asks for, given the checkpoint's `stored` one.

    An accelerator takes 16 bits for every model alike, since configs often misstate their type. A
    CPU takes bfloat16 where it is stored and fast, and otherwise float32.
    """
    if settings.dtype != "auto":
        return settings.dtype
    device = choose_device(settings.device)
    if device.type == "cpu":
        return "bfloat16" if stored == "bfloat16" and _cpu_has_bfloat16() else "float32"
    native = device.type == "mps" or torch.cuda.is_bf16_supported(including_emulation=False)
    return "bfloat16" if native else "float16"


def _cpu_has_bfloat16() -> bool:
    # torch 2.10 has no public way to ask.
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def keep_freed_memory() -> None:
    """Stop glibc from returning each layer's activations to the system, which costs 4% of a pass.

    It keeps twice the largest block of up to 32 MB that has been freed: see mallopt(3).
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error says that memory ran out. MPS and the CPU raise a plain RuntimeError."""
    said = str(error).lower()
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in said for words in ("out of memory", "can't allocate memory")
    )


@contextmanager
def explaining_memory(advice: str = _SMALLER_BATCHES) -> Iterator[None]:
    """Turn a device's lack of memory into advice."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise AffexpError(advice) from None


def choose_batch_tokens(settings: ModelSettings, config: object) -> int:
    """The number of tokens in a batch: few on a CPU, so that they stay in its caches."""
    if settings.batch_tokens != "auto":
        return settings.batch_tokens
    if choose_device(settings.device).type != "cpu":
        return _ACCELERATOR_BATCH_TOKENS
    return _CPU_SCAN_TOKENS if hasattr(config, "state_size") else _CPU_BATCH_TOKENS

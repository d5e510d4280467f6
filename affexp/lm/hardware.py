"""Choose the device, number type and batch size from the hardware."""

import os

import torch

from affexp.errors import AffexpError
from affexp.settings import ModelSettings

_CPU_BATCH_TOKENS = 1024
_ACCELERATOR_BATCH_TOKENS = 16384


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
    if (device.type == "cuda" and (device.index or 0) >= gpus) or (
        device.type == "mps" and not torch.backends.mps.is_available()
    ):
        raise AffexpError(f"model.device={requested} is not available here. Use model.device=auto.")
    if requested == "cuda" and process_share()[1] > 1:
        return torch.device("cuda", int(os.environ["LOCAL_RANK"]) % gpus)
    return device


def choose_dtype(settings: ModelSettings, stored: str) -> str:
    """The checkpoint's own type where the hardware is fast at it, otherwise float32."""
    if settings.dtype != "auto":
        return settings.dtype
    device = choose_device(settings.device)
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        fast = {"bfloat16": features.get("avx512_bf16") or features.get("amx_bf16")}
    else:
        native = device.type == "mps" or torch.cuda.is_bf16_supported(including_emulation=False)
        fast = {"float16": True, "bfloat16": native}
    return stored if fast.get(stored) else "float32"


def choose_batch_tokens(settings: ModelSettings) -> int:
    """The number of tokens in a batch: few on a CPU, so that they stay in its caches."""
    if settings.batch_tokens != "auto":
        return settings.batch_tokens
    on_cpu = choose_device(settings.device).type == "cpu"
    return _CPU_BATCH_TOKENS if on_cpu else _ACCELERATOR_BATCH_TOKENS

import warnings

import pytest
import torch
from transformers import AutoConfig

from affexp.api.checks import prepare
from affexp.errors import AffexpError
from affexp.lm import hardware
from affexp.lm.checkpoint import Checkpoint
from affexp.settings import make_settings
from tests.support.reading import random_corpus

# As Gemma-2, Qwen3.5, gpt-oss and Pythia state their types.
CONFIGS = [
    {"torch_dtype": "float32"},
    {"text_config": {"dtype": "bfloat16"}},
    {"quantization_config": {"quant_method": "mxfp4"}},
    {"torch_dtype": "float16"},
]


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)


def chosen_types(**model):
    settings = make_settings(model=model).model
    stored = [Checkpoint("name", "commit", False, config).stored_dtype for config in CONFIGS]
    return [hardware.choose_dtype(settings, one) for one in stored]


@pytest.mark.parametrize(("native", "chosen"), [(True, "bfloat16"), (False, "float16")])
def test_a_gpu_reads_every_model_in_the_same_16_bits(two_gpus, monkeypatch, native, chosen):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: including_emulation or native
    )
    assert chosen_types() == [chosen] * 4
    assert chosen_types(dtype="float32") == ["float32"] * 4


@pytest.mark.parametrize(("fast", "chosen"), [(True, "bfloat16"), (False, "float32")])
def test_a_cpu_takes_the_checkpoints_type_only_where_it_is_fast(monkeypatch, fast, chosen):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: fast)
    assert chosen_types(device="cpu") == ["float32", chosen, "float32", "float32"]


@pytest.mark.parametrize("device", ["auto", "cuda", "cuda:1"])
def test_too_old_a_driver_is_refused_before_starting(two_gpus, monkeypatch, tiny_model, device):
    def unavailable():
        warnings.warn("The NVIDIA driver is too old (found version 11040). Please", stacklevel=1)
        return False

    def start(device):
        model = {"name": tiny_model("llama"), "device": device, "dtype": "float32"}
        return prepare(make_settings(model=model), random_corpus(30))

    monkeypatch.setattr(torch.cuda, "is_available", unavailable)
    with pytest.raises(AffexpError, match=r"11040.*Update the driver.*model\.device=cpu"):
        start(device)
    assert start("cpu").prompted.dtype == "float32"


def test_each_launched_process_takes_its_own_gpu(two_gpus, monkeypatch):
    assert hardware.choose_device("auto") == torch.device("cuda")
    for name, value in {"LOCAL_RANK": "1", "RANK": "1", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    assert hardware.choose_device("auto") == torch.device("cuda:1")
    with pytest.raises(AffexpError, match="not available"):
        hardware.choose_device("cuda:2")


def test_mamba_gets_small_batches_on_a_cpu_alone(two_gpus):
    def tokens(architecture, **model):
        settings = make_settings(model=model).model
        return hardware.choose_batch_tokens(settings, AutoConfig.for_model(architecture))

    assert tokens("mamba", device="cpu") < tokens("llama", device="cpu") < tokens("mamba")
    assert tokens("mamba", device="cpu", batch_tokens=999) == 999

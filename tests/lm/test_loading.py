import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.lm import hardware
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.loading import LanguageModel, release_model
from affexp.lm.reader import Reader
from affexp.settings import make_settings
from tests.support.models import save_tiny_model
from tests.support.reading import make_reader, random_texts

TEXTS = random_texts([3, 5, 9])


@pytest.fixture
def folder(tiny_model, tmp_path):
    return Path(shutil.copytree(tiny_model("llama"), tmp_path / "model"))


def test_a_folder_is_identified_by_its_content(tiny_model, folder):
    original = find_checkpoint(tiny_model("llama"), None, Cache()).commit
    assert find_checkpoint(str(folder), None, Cache()).commit == original
    weights = load_file(folder / "model.safetensors")
    weights["model.norm.weight"] = weights["model.norm.weight"] * 2
    save_file(weights, folder / "model.safetensors")
    assert find_checkpoint(str(folder), None, Cache()).commit != original


def test_missing_weights_are_refused(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.layers.1.mlp.up_proj.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(AffexpError, match="would be random"):
        make_reader(str(folder))


def test_a_missing_tokenizer_is_refused(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(AffexpError, match="tokenizer"):
        make_reader(str(folder))


def test_a_models_own_code_does_not_run_unless_asked_for(folder):
    config = json.loads((folder / "config.json").read_text())
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": classes})
    )
    (folder / "own.py").write_text("raise SystemExit('this code ran')")
    with pytest.raises(AffexpError, match=r"model\.trust_remote_code=true"):
        make_reader(str(folder))


class RefusingHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        gated = "gated" in self.path
        self.send_response(401 if gated else 404)
        self.send_header("X-Error-Code", "GatedRepo" if gated else "RepoNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


def test_gated_and_unknown_models_get_advice(tmp_path):
    script = (
        "from affexp.cache import Cache; from affexp.errors import AffexpError\n"
        "from affexp.lm.checkpoint import find_checkpoint\n"
        "for name in ('owner/gated', 'owner/unknown', './no/such/folder'):\n"
        "    try: find_checkpoint(name, None, Cache())\n"
        "    except AffexpError as error: print(error)"
    )
    with HTTPServer(("127.0.0.1", 0), RefusingHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        environment = os.environ | own | {"HF_HUB_OFFLINE": "0", "HF_HUB_ETAG_TIMEOUT": "10"}
        done = subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True
        )
        hub.shutdown()
    gated, unknown, no_folder = done.stdout.splitlines()
    assert "is gated" in gated and "hf auth login" in gated
    assert "Check its name" in unknown
    assert "neither a folder" in no_folder


def test_an_unreachable_model_gets_advice():
    with pytest.raises(AffexpError, match=r"Without a network, set model\.name"):
        find_checkpoint("owner/not-downloaded", None, Cache())


def test_random_weights_follow_the_protocol_seed(tiny_model):
    def features(weights, seed):
        release_model()
        sections = {"protocol": {"seed": seed}, "prompt": {"template": "Text: {text}"}}
        return (
            make_reader(tiny_model("llama"), model={"weights": weights}, **sections)
            .read(TEXTS)
            .features
        )

    first = features("random", 1)
    np.testing.assert_array_equal(features("random", 1), first)
    assert not np.allclose(features("random", 2), first)
    assert not np.allclose(features("pretrained", 1), first)


def test_weights_offloaded_by_accelerate_give_the_same_reading(tiny_model, tmp_path):
    reader = make_reader(tiny_model("llama"))
    whole = reader.task.model
    places = {f"model.{part}": "cpu" for part in ("embed_tokens", "layers.0", "norm", "rotary_emb")}
    places |= dict.fromkeys(["model.layers.1", "model.layers.2", "lm_head"], "disk")
    network = type(whole.network).from_pretrained(
        tiny_model("llama"), device_map=places, offload_folder=tmp_path
    )
    assert network.lm_head.weight.is_meta
    split = LanguageModel(network, whole.tokenizer, "causal", whole.settings)
    found = Reader(split, reader.task.question, make_settings()).read(TEXTS)
    np.testing.assert_allclose(found.features, reader.read(TEXTS).features, atol=1e-5)
    np.testing.assert_allclose(found.scores, reader.read(TEXTS).scores, atol=1e-5)


@pytest.mark.parametrize("quantization", ["8bit", "4bit"])
def test_quantized_weights_read_nearly_the_same(tmp_path, quantization):
    pytest.importorskip("bitsandbytes")
    # With avx512_bf16, bitsandbytes packs 4-bit weights in blocks of 32 outputs by 64 inputs.
    widths = {"hidden_size": 64, "intermediate_size": 128, "head_dim": 16}
    save_tiny_model("llama", tmp_path, initializer_range=0.05, **widths)
    exact, rough = (
        make_reader(str(tmp_path), model={"quantization": one}).read(TEXTS).features
        for one in (None, quantization)
    )
    error = np.linalg.norm(rough - exact) / np.linalg.norm(exact)
    assert 1e-3 < error < {"8bit": 0.05, "4bit": 0.3}[quantization]


@pytest.mark.parametrize(
    ("features", "stored", "chosen"),
    [
        ({"amx_bf16": True}, "bfloat16", "bfloat16"),
        ({}, "bfloat16", "float32"),
        ({"amx_bf16": True}, "float16", "float32"),
    ],
)
def test_a_cpu_takes_the_checkpoints_type_only_where_it_is_fast(
    monkeypatch, features, stored, chosen
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert hardware.choose_dtype(make_settings(model={"device": "cpu"}).model, stored) == chosen


def test_each_launched_process_takes_its_own_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert hardware.choose_device("auto") == torch.device("cuda")
    for name, value in {"LOCAL_RANK": "1", "RANK": "1", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    assert hardware.choose_device("auto") == torch.device("cuda:1")
    with pytest.raises(AffexpError, match="not available"):
        hardware.choose_device("cuda:2")

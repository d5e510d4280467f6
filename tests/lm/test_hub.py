"""Models from the hub, which here is a server of the test's own on the loopback address."""

import hashlib
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pytest
from huggingface_hub import constants
from huggingface_hub.hf_api import api

from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.loading import release_model
from affexp.lm.scorer import label_probability
from tests.support.models import load_tiny_model
from tests.support.reading import make_reader, random_texts

COMMIT = "c" * 40
TEXTS = random_texts([3, 5])


class Hub(BaseHTTPRequestHandler):
    """Serves the folder `server.root/NAME` as the repository owner/NAME."""

    def do_GET(self):
        self.server.requests.append(self.path)
        before, _, after = urlparse(self.path).path.partition("owner/")
        name, *rest = after.split("/")
        folder = self.server.root / name
        if name == "gated":
            return self.reply(401, error="GatedRepo")
        if not name or not folder.is_dir():
            return self.reply(404, error="RepoNotFound")
        if "api" not in before and (folder / rest[-1]).is_file():
            return self.reply(200, (folder / rest[-1]).read_bytes())
        if "api" not in before or len(rest) > 2:
            return self.reply(404, error="EntryNotFound")
        files = [
            {"type": "file", "path": path.name, "size": path.stat().st_size, "oid": etag(content)}
            for path in folder.iterdir()
            for content in [path.read_bytes()]
        ]
        siblings = [{"rfilename": file["path"]} for file in files]
        about = {"id": f"owner/{name}", "sha": COMMIT, "siblings": siblings}
        return self.reply(200, json.dumps(files if "tree" in rest else about).encode())

    do_HEAD = do_GET

    def reply(self, status, content=b"", error=""):
        self.send_response(status)
        error = "" if self.server.is_mirror else error
        headers = {"X-Repo-Commit": COMMIT, "ETag": etag(content), "X-Error-Code": error}
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def etag(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.requests, server.is_mirror = tmp_path / "hub", [], False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        # As HF_ENDPOINT and HF_HOME would, which are read at import.
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(api, "endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
        monkeypatch.setattr(constants, "AGENT_HARNESSES_PATH", str(tmp_path / "list"), False)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        release_model()
        yield server
        server.shutdown()


def twice(hub, action):
    """What an action gives the first time. It must give the same again with no request."""
    first = action()
    assert hub.requests
    hub.requests.clear()
    # As in a new process, where newer releases ask for this list before any download.
    if agents := sys.modules.get("huggingface_hub.utils._detect_agent"):
        agents._registry = None
    release_model()
    np.testing.assert_array_equal(action(), first)
    assert hub.requests == []
    return first


@pytest.mark.parametrize(
    ("model", "shard"),
    [({}, "1GB"), ({"revision": COMMIT}, "90kB"), ({"weights": "random"}, "1GB")],
)
def test_a_downloaded_model_sends_no_request(hub, tiny_model, model, shard):
    network, tokenizer = load_tiny_model(tiny_model("llama"))
    network.save_pretrained(hub.root / "model", max_shard_size=shard)
    tokenizer.save_pretrained(hub.root / "model")

    def features(name, model):
        return make_reader(name, model=model).read(TEXTS).features

    found = twice(hub, lambda: features("owner/model", model))
    np.testing.assert_allclose(found, features(tiny_model("llama"), model), atol=1e-5)


def test_a_mirror_that_gives_no_cause_with_a_404_serves_a_model(hub, tiny_model):
    hub.is_mirror = True
    shutil.copytree(tiny_model("gpt2"), hub.root / "model")
    assert find_checkpoint("owner/model", None, Cache()).chat_key == ()
    assert any("chat_template.jinja" in path for path in hub.requests)
    twice(hub, lambda: make_reader("owner/model").read(TEXTS).features)


def test_a_downloaded_scorer_sends_no_request(hub, tiny_scorer):
    shutil.copytree(tiny_scorer, hub.root / "scorer")

    def score():
        scorer = find_checkpoint("owner/scorer", None, Cache())
        return label_probability(scorer, "POSITIVE", TEXTS, "cpu")

    assert twice(hub, score).shape == (2,)


def test_a_downloaded_adapter_and_its_base_send_no_request(hub, tiny_model):
    peft = pytest.importorskip("peft")
    shutil.copytree(tiny_model("llama"), hub.root / "base")
    network = load_tiny_model(tiny_model("llama"))[0]
    adapted = peft.get_peft_model(network, peft.LoraConfig(r=2, init_lora_weights=False))
    adapted.peft_config["default"].base_model_name_or_path = "owner/base"
    adapted.save_pretrained(hub.root / "adapter", save_embedding_layers=False)
    found = twice(hub, lambda: make_reader("owner/adapter").read(TEXTS).features)
    assert not np.allclose(found, make_reader("owner/base").read(TEXTS).features, atol=0.01)
    assert find_checkpoint("owner/adapter", None, Cache()).revision == COMMIT


def test_a_branch_is_asked_for_and_a_partial_download_is_completed_or_named(hub, tiny_model):
    shutil.copytree(tiny_model("llama"), hub.root / "model")
    expected = make_reader("owner/model").read(TEXTS).features
    hub.requests.clear()
    weights = find_checkpoint("owner/model", "main", Cache()).folder / "model.safetensors"
    assert hub.requests
    weights.unlink()
    release_model()
    np.testing.assert_array_equal(make_reader("owner/model").read(TEXTS).features, expected)
    Path(weights).write_bytes(weights.read_bytes()[:-9])
    release_model()
    with pytest.raises(AffexpError, match=r"hf download owner/model model\.safetensors .*--force"):
        make_reader("owner/model")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("owner/gated", "is gated.*hf auth login"),
        ("owner/unknown", "Check its name"),
        ("owner/empty", r"has no config\.json"),
        ("./no/such/folder", "neither a folder"),
    ],
)
def test_a_model_that_cannot_be_had_gets_advice(hub, name, advice):
    (hub.root / "empty").mkdir(parents=True)
    with pytest.raises(AffexpError, match=advice):
        find_checkpoint(name, None, Cache())


def test_an_unreachable_model_gets_advice():
    with pytest.raises(AffexpError, match=r"Without a network, set model\.name"):
        find_checkpoint("owner/not-downloaded", None, Cache())

import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import transformers
import xxhash

from affexp.cache import Cache, content_key
from affexp.errors import AffexpError
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.folder_digest import folder_digest
from affexp.settings import make_settings
from affexp.study.prompted import PromptedModel
from affexp.study.saved_model import SavedModel
from tests.support.counting import LABELS, Counting, assert_belongs, texts_of

LEFT_BY_TOOLS = [
    "README.md",
    "README.txt",
    "trainer_state.json",
    "training_args.bin",
    "optimizer.pt",
    "optimizer.bin",
    "scheduler.pt",
    "rng_state.pth",
    "eval_results.json",
    "model.onnx",
    "openvino_model.bin",
]
UNUSED = ["notes.txt", "train.py", "metrics.json", "pytorch_model.bin", "consolidated.safetensors"]


@pytest.fixture
def folder(tiny_model, tmp_path):
    return Path(shutil.copytree(tiny_model("llama"), tmp_path / "model"))


def changes_commit(folder, name):
    before = find_checkpoint(str(folder), None, Cache()).commit
    with (folder / name).open("a") as file:
        file.write(" ")
    return find_checkpoint(str(folder), None, Cache()).commit != before


def released_commit(folder):
    """The digest as 0.1.0 took it."""
    suffixes = (".json", ".safetensors", ".bin", ".model", ".txt", ".jinja", ".py", ".tiktoken")
    digests = {}
    for path in filter(lambda path: path.suffix in suffixes, folder.iterdir()):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, xxhash.xxh3_128).digest()
        digests[path.name] = np.frombuffer(digest, np.uint8)
    return content_key(digests)


def test_only_the_files_that_are_loaded_count(folder):
    assert folder_digest(folder, Cache()) == released_commit(folder)
    assert all(changes_commit(folder, path.name) for path in list(folder.iterdir()))
    assert not [name for name in LEFT_BY_TOOLS + UNUSED if changes_commit(folder, name)]
    (folder / "model.safetensors").unlink()
    assert changes_commit(folder, "pytorch_model.bin")


def test_a_model_with_its_own_code_may_load_any_file(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"auto_map": {}}))
    assert [name for name in LEFT_BY_TOOLS + UNUSED if changes_commit(folder, name)] == UNUSED


def test_the_files_of_every_tokenizer_count(tmp_path):
    sources = Path(transformers.__file__).parent.glob("models/*/tokenization_*.py")
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    listed = "".join(re.findall(r"^VOCAB_FILES_NAMES = \{.*?\}", text, re.DOTALL | re.MULTILINE))
    names = set(re.findall(r'"([\w.-]+\.\w+)"', listed))
    assert len(names) > 10
    for name in names:
        before = folder_digest(tmp_path, Cache())
        (tmp_path / name).write_text("{}")
        assert folder_digest(tmp_path, Cache()) != before, name


def test_weights_count_wherever_their_index_puts_them(folder):
    (folder / "parts").mkdir()
    (folder / "model.safetensors").rename(folder / "parts/1.safetensors")
    index = {"weight_map": {"lm_head.weight": "parts/1.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert changes_commit(folder, "parts/1.safetensors")


def test_what_was_stored_under_the_wider_digest_still_applies(folder):
    (folder / "trainer_state.json").write_text("{}")
    counting, texts = Counting(str(folder)), texts_of(range(5))
    settings = make_settings(model={"name": str(folder), "dtype": "float32"})
    released = PromptedModel(settings, LABELS, Cache())
    vars(released.checkpoint)["commit"] = released_commit(folder)
    counting.store_as_released(texts, key=released.key)
    saved = SavedModel.of(released, LABELS)

    assert saved.reopen("predictor", None, "cpu", False).key != released.key
    assert counting.read(texts)[1] == []
    (folder / "trainer_state.json").unlink()
    found, read = counting.read(texts)
    assert read == []
    assert_belongs(found, texts)
    assert changes_commit(folder, "tokenizer.json")
    with pytest.raises(AffexpError, match="does not hold the files"):
        saved.reopen("predictor", None, "cpu", False)

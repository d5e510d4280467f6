"""Hash those files of a model's folder that decide what the model computes."""

import hashlib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from affexp.cache import Cache, content_key
from affexp.lm.model_files import ADAPTER_WEIGHTS, weight_files

if TYPE_CHECKING:
    from affexp.lm.checkpoint import Checkpoint

_SUFFIXES = {".json", ".safetensors", ".bin", ".model", ".txt", ".jinja", ".py", ".tiktoken"}
# Vocabularies that 0.1.0 did not count.
_OTHER_VOCABULARIES = ("*.spm", "*.codes", "*.tokenizer", "tokenizer.model.*")
# What transformers and peft load, beside the weights: configs, and the files of every tokenizer.
_LOADED = (
    *("config*.json", "generation_config.json", "adapter_config.json", "*processor_config.json"),
    *("*quant*.json", "*.index.json", "*.jinja", "chat_template.json"),
    *("*tokenizer*", "*vocab*", "*.model", "*.tiktoken", "*tekken*", "merges.txt", "dict.txt"),
    *("special_tokens_map.json", "added_tokens.json", "byte_maps.json", "emoji.json"),
    *("normalizer.json", "word_pronunciation.json", "word_shape.json"),
)
# What trainers and exporters leave beside a model, and what is written for people.
_NEVER_LOADED = (
    *("trainer_state.json", "training_args*", "*_results.json", "scheduler*.bin"),
    *("optimizer*.bin", "optimizer*.safetensors"),
    *("zero_to_fp32.py", "openvino_*", "*.onnx*", "readme*", "license*", "requirements.txt"),
)
# With these keys in a config, a model runs its own code or names its own files.
_OWN_WAYS = (b'"auto_map"', b'"transformers_weights"')


def folder_digest(folder: Path, cache: Cache) -> str:
    """A hash of the files that the model loads. If it brings code, of all that this might load."""
    files = [path for path in _candidates(folder) if not _matches(path, _NEVER_LOADED)]
    configs = (path.read_bytes() for path in files if path.name.endswith("config.json"))
    if not any(key in config for config in configs for key in _OWN_WAYS):
        files = [path for path in files if _matches(path, _LOADED)]
    files += [path for path in folder.iterdir() if _matches(path, _OTHER_VOCABULARIES)]
    files += [*weight_files(folder), *weight_files(folder, ADAPTER_WEIGHTS)]
    return _digest(folder, filter(Path.is_file, set(files)), cache)


def former_commit(source: "Checkpoint", cache: Cache) -> str:
    """A checkpoint's commit in what 0.1.0 stored, where a folder's files counted by suffix."""
    if source.folder is None:
        return source.commit
    own = source.revision or _digest(source.folder, _candidates(source.folder), cache)
    return content_key(own, former_commit(source.base, cache)) if source.base else own


def _candidates(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.suffix in _SUFFIXES and path.is_file()]


def _matches(path: Path, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(path.name.lower(), pattern) for pattern in patterns)


def _digest(folder: Path, files: Iterable[Path], cache: Cache) -> str:
    return content_key({relpath(path, folder): _file_digest(path, cache) for path in files})


def _file_digest(path: Path, cache: Cache) -> np.ndarray:
    """The hash of a file. A large one is hashed again only when its size or times change."""

    def compute() -> dict[str, np.ndarray]:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, xxhash.xxh3_128).digest()
        return {"digest": np.frombuffer(digest, np.uint8)}

    status = path.stat()
    if status.st_size < 2**26:
        return compute()["digest"]
    version = (str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return cache.get_or_compute("digests", content_key(version), compute)["digest"]

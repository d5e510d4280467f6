"""Identify a model's exact files without loading it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xxhash
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError, HFValidationError

from affexp.cache import Cache, content_key
from affexp.errors import AffexpError

Kind = Literal["causal", "encoder-decoder", "encoder"]

# No id on the hub has a colon, so a name that starts like this is never downloaded.
IN_MEMORY = "in-memory:"

_LANGUAGE_HEADS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_DEPTH_KEYS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers")
_MODEL_FILES = {".json", ".safetensors", ".bin", ".model", ".txt", ".jinja", ".py", ".tiktoken"}


@dataclass(frozen=True)
class Checkpoint:
    """One exact version of a model.

    `commit` is a hub commit, or a digest of a folder's files or of a model in memory. `config` is
    the content of config.json.
    """

    name: str
    commit: str
    is_folder: bool
    config: dict[str, Any] = field(compare=False)

    @property
    def revision(self) -> str | None:
        """The commit to ask the hub for, or None for a model that is not from the hub."""
        return None if self.is_folder or self.name.startswith(IN_MEMORY) else self.commit

    @property
    def kind(self) -> Kind:
        """How the model is read. One with no head that generates text counts as an encoder."""
        classes = self.config.get("architectures")
        if classes and not any(name.endswith(_LANGUAGE_HEADS) for name in classes):
            return "encoder"
        return "encoder-decoder" if self.config.get("is_encoder_decoder") else "causal"

    @property
    def stored_dtype(self) -> str:
        return self.config.get("dtype") or self.config.get("torch_dtype") or "float32"

    @property
    def depth(self) -> int | None:
        """The number of blocks, where the config states it under a usual name."""
        config = self.config.get("text_config", self.config)
        return next((config[key] for key in _DEPTH_KEYS if config.get(key)), None)


# By name, the checkpoint, network and tokenizer of each open `in_memory.adopt` block.
adopted: dict[str, tuple[Checkpoint, Any, Any]] = {}


def find_checkpoint(name: str | None, revision: str | None, cache: Cache) -> Checkpoint:
    """The checkpoint that a hub id, a folder or the name of an adopted model stands for.

    Without a revision, a copy that is already downloaded is used and no request is made.
    """
    if not name:
        raise AffexpError("model=hf needs model.name: a Hugging Face id or a folder.")
    if name in adopted:
        return adopted[name][0]
    if name.startswith(IN_MEMORY):
        raise AffexpError(
            f"{name} was a model in memory, which may have been edited and was not saved with the "
            "run. Write it and its tokenizer to a folder with `save_pretrained`, and repeat the "
            "run with that folder as the model."
        )
    folder = Path(name).expanduser()
    if folder.is_dir():
        config = _read_config(folder / "config.json")
        name, commit = str(folder.resolve()), _folder_digest(folder, cache)
    else:
        with explaining_access(name):
            known = None if revision else try_to_load_from_cache(name, "config.json")
            if not isinstance(known, str):
                known = hf_hub_download(name, "config.json", revision=revision)
        config, commit = _read_config(Path(known)), Path(known).parent.name
    return Checkpoint(name, commit, folder.is_dir(), config)


@contextmanager
def explaining_access(name: str) -> Iterator[None]:
    """Turn the hub's failures, also where transformers has wrapped them, into advice."""
    try:
        yield
    except HFValidationError:
        raise AffexpError(
            f"The model {name!r} is neither a folder nor a Hugging Face id such as owner/name."
        ) from None
    except OSError as error:
        if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
            raise AffexpError(
                f"The model {name} is gated. Accept its licence at https://huggingface.co/{name}, "
                "then run `hf auth login` or set HF_TOKEN."
            ) from None
        cause = str(error).strip().partition("\n")[0]
        raise AffexpError(
            f"Cannot get the model {name}. Check its name and model.revision, and that "
            "huggingface.co can be reached; for a gated or private model, accept its licence and "
            "run `hf auth login`. Without a network, set model.name to a folder that holds it. "
            f"The cause: {cause}"
        ) from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise AffexpError(
            f"{path} is missing or is not JSON. A model's folder is what `save_pretrained` writes "
            "for the model and its tokenizer; merge an adapter into its base model first."
        ) from None


def _folder_digest(folder: Path, cache: Cache) -> str:
    files = [path for path in folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file()]
    return content_key({path.name: _file_digest(path, cache) for path in files})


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

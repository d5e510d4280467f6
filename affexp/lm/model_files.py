"""Which files of a model's folder are loaded, and whether they are whole."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from affexp.errors import AffexpError

# Each in the order in which it is preferred.
MODEL_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_VOCABULARIES = ("tokenizer.json", "*.model", "tekken.json", "vocab.*", "*.tiktoken", "*.spm")


def weight_files(folder: Path, names: tuple[str, ...] = MODEL_WEIGHTS) -> list[Path]:
    """The files that hold the weights. Those that an index names may be missing."""
    first = next((folder / name for name in names if (folder / name).is_file()), None)
    if first is None or first.suffix != ".json":
        return [first] if first else []
    return [folder / name for name in sorted(set(read_json(first).get("weight_map", {}).values()))]


def vocabulary_file(folder: Path) -> Path | None:
    """The file that a tokenizer takes its vocabulary from."""
    return next((path for pattern in _VOCABULARIES for path in sorted(folder.glob(pattern))), None)


def read_json(path: Path) -> dict[str, Any]:
    """The content of one of a model's JSON files."""
    require_whole(path)
    return json.loads(path.read_bytes())


def require_whole(path: Path) -> None:
    """Raise AffexpError, with the file and the remedy, unless it is there and can be parsed."""
    try:
        problem = next(_problems(path), None)
    except FileNotFoundError:
        problem = f"is missing. {_remedy(path)}"
    except OSError as error:
        problem = f"cannot be read: {error.strerror or error}. Check its permissions."
    if problem:
        raise AffexpError(f"The model's file {path} {problem}")


def _problems(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"version https://git-lfs"):
        yield (
            "is a Git LFS pointer, which only stands for the real file. Run `git lfs install` and "
            f"`git lfs pull` in {path.parent}, or give the model's Hugging Face id."
        )
    if not start or not _parses(path, start):
        yield f"is cut short or damaged. {_remedy(path)}"


def _parses(path: Path, start: bytes) -> bool:
    try:
        if path.suffix == ".safetensors":
            # This compares the sizes in the header with the file's.
            safe_open(path, "np")
        elif path.suffix == ".json":
            return isinstance(json.loads(path.read_bytes()), dict)
    except (SafetensorError, ValueError):
        return False
    return not start.startswith(b"PK") or zipfile.is_zipfile(path)


def _remedy(path: Path) -> str:
    if path.parent.parent.name == "snapshots":
        name = path.parents[2].name.removeprefix("models--").replace("--", "/")
        return (
            f"Get it again: `hf download {name} {path.name} --revision {path.parent.name} "
            "--force-download`."
        )
    return "Copy or download it again."

"""A folder of outputs, with a versioned record that lists them and is written last."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from affexp.errors import AffexpError
from affexp.files import UNFINISHED, write_atomically

FORMAT = 1
RECORD, SWEEP_RECORD = "run.json", "sweep.json"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into an AffexpError with advice."""
    try:
        yield
    except OSError as error:
        raise AffexpError(
            f"Cannot write {path}: {error.strerror or error}. Free some disk space or choose "
            "another folder, then run the same command again."
        ) from None


def json_bytes(value: Any) -> bytes:
    return (json.dumps(value, indent=2, default=str) + "\n").encode()


def publish(path: Path, record: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Replace the record at `path`, and the files beside it that it lists.

    Meanwhile the list waits under another name, so that the next write can clear away what an
    interrupted one has left.
    """
    folder, pending = path.parent, path.with_suffix(UNFINISHED)
    with writing(folder):
        if path.exists():
            path.replace(pending)
        for earlier in _listed(pending):
            earlier.unlink(missing_ok=True)
        listing = {"outputs": list(files)}
        write_atomically(pending, json_bytes(listing))
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        write_atomically(path, json_bytes({"format": FORMAT, **record, **listing}))
        pending.unlink()


def read_record(path: Path) -> dict[str, Any]:
    """A record's content. Raises OSError, ValueError, KeyError or TypeError if it is unreadable."""
    record = json.loads(path.read_bytes())
    if record["format"] > FORMAT:
        raise AffexpError(
            f"{path} has format {record['format']}, but this version of affexp reads up to "
            f"{FORMAT}. Upgrade affexp."
        )
    return record


def published_files(folder: Path) -> list[Path]:
    """The folder's record and the files that it lists, whatever else lies there."""
    records = [folder.resolve() / name for name in (RECORD, SWEEP_RECORD)]
    return [path for record in records for path in (record, *_listed(record)) if path.is_file()]


def _listed(path: Path) -> list[Path]:
    """The files in its own folder that a record lists; none if it is absent or damaged."""
    names = []
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        names = json.loads(path.read_bytes())["outputs"]
    folder = path.parent.resolve()
    return [folder / name for name in names if (folder / name).resolve().is_relative_to(folder)]

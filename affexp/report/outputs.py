"""A folder of outputs, with a versioned record that lists them and is written last.

The record says which files are affexp's. No other file in the folder is ever replaced or removed.
"""

import errno
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from affexp.console import say
from affexp.errors import AffexpError
from affexp.files import UNFINISHED, replacing, write_atomically

FORMAT = 1
RECORD, SWEEP_RECORD = "run.json", "sweep.json"
# What the command line adds to a folder before the run starts.
STATUS_FILE, CONFIG_FILES = "tracking.json", (".hydra/config.yaml", ".hydra/overrides.yaml")
# Where it keeps these until a new run has results that replace the folder's.
PENDING = ".rerun"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into an AffexpError with advice."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some disk space or choose" if is_full else "Choose"
        raise AffexpError(
            f"Cannot write {path}: {error.strerror or error}. {remedy} another folder, then run "
            "the same command again."
        ) from None


def json_bytes(value: Any) -> bytes:
    return (json.dumps(value, indent=2, default=str) + "\n").encode()


def publish(
    path: Path, record: Mapping[str, Any], files: Mapping[str, bytes], inputs: Iterable[Path] = ()
) -> None:
    """Replace the record at `path`, and the files beside it that it lists.

    The earlier files stay until all new ones are on the disk. One that was edited is renamed.

    Args:
        path: The record, a JSON file in the folder.
        record: What it holds besides its format and the list of files.
        files: Their content, by names that may hold subfolders.
        inputs: Files that must survive even if the earlier record lists them.

    Example:
        publish(folder / "export.json", {}, {"tables/main.tex": table})
    """
    folder, pending = path.parent, path.with_suffix(UNFINISHED)
    checksums = {name: _checksum(content) for name, content in files.items()}
    listing = {"format": FORMAT, **record, "outputs": list(files), "checksums": checksums}
    with writing(folder):
        refuse_clashes(path, files, inputs)
        earlier = _own_files(path)
        with ExitStack() as staged:
            # The renames happen in reverse order, so the record's is the last.
            for name, content in {path.name: json_bytes(listing), **files}.items():
                staged.enter_context(replacing(folder / name)).write_bytes(content)
            _keep_edited(path, earlier)
            # While there is no record, this list tells the next write what it may clear away.
            write_atomically(pending, json_bytes({"outputs": [*earlier, *files]}))
            path.unlink(missing_ok=True)
            for name in earlier.keys() - files.keys():
                earlier[name].unlink(missing_ok=True)
        pending.unlink()


def refuse_clashes(path: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Raise AffexpError unless a record at `path` and files of these names would cost no file."""
    folder, own = path.parent, _own_files(path)
    if _is_record(path):
        read_record(path)
        own[path.name] = path
    taken = []
    for name in dict.fromkeys((path.name, *names)):
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise AffexpError(f"The output {name!r} would lie outside {folder}. Rename it.")
        if os.path.lexists(folder / name) and name not in own:
            taken.append(name)
    if taken:
        raise AffexpError(
            f"{folder} already holds {', '.join(taken)}, which no earlier {path.name} there lists. "
            "Choose another folder, or move what would be replaced."
        )
    replaced = {os.path.realpath(file) for file in own.values()}
    for source in inputs:
        if os.path.realpath(source) in replaced:
            raise AffexpError(
                f"{source} is an input, and the new results would replace it. Choose another "
                "folder, or work from a copy of the file."
            )


def read_record(path: Path) -> dict[str, Any]:
    """A record's content. Raises OSError, ValueError, KeyError or TypeError if it is unreadable."""
    record = json.loads(path.read_bytes())
    if record["format"] > FORMAT:
        raise AffexpError(
            f"{path} has format {record['format']}, but this version of affexp reads up to "
            f"{FORMAT}. Upgrade affexp."
        )
    return record


def holds_results(folder: Path) -> bool:
    """Whether a finished run or a sweep's summary lies in the folder."""
    return any(_listed(folder / name) for name in (RECORD, SWEEP_RECORD))


def published_files(folder: Path) -> dict[str, Path]:
    """The files that affexp has written to the folder, by name, whatever else lies there."""
    files = command_files(folder)
    for record in (folder / RECORD, folder / SWEEP_RECORD):
        if _is_record(record):
            files |= {record.name: record} | _listed(record)
    return {name: path for name, path in files.items() if path.is_file()}


def command_files(folder: Path) -> dict[str, Path]:
    """The folder's status and config files by name, if they are affexp's."""
    status = _fields(folder / STATUS_FILE)
    if not status.keys() >= {"format", "id", "params"}:
        return {}
    # A run that was saved from Python may lie beside the .hydra/ of the user's own program.
    has_config = status.get("command") and not status.get("is_sweep")
    return {name: folder / name for name in (*(CONFIG_FILES if has_config else ()), STATUS_FILE)}


def drop_ended_status(folder: Path) -> None:
    """Remove the status and config of a command that has ended, once its results are replaced."""
    if _fields(folder / STATUS_FILE).get("ended"):
        for path in command_files(folder).values():
            path.unlink(missing_ok=True)


def _fields(path: Path) -> dict[str, Any]:
    """The object in a JSON file; empty if the file is absent, damaged or of another kind."""
    with suppress(OSError, ValueError):
        if isinstance(fields := json.loads(path.read_bytes()), dict):
            return fields
    return {}


def _is_record(path: Path) -> bool:
    fields = _fields(path)
    return isinstance(fields.get("format"), int) and "outputs" in fields


def _listed(path: Path) -> dict[str, Path]:
    """The files in its own folder that a record lists, by name."""
    names, folder = _fields(path).get("outputs"), path.parent.resolve()
    return {
        name: folder / name
        for name in (names if isinstance(names, list) else ())
        if isinstance(name, str) and (folder / name).resolve().is_relative_to(folder)
    }


def _own_files(path: Path) -> dict[str, Path]:
    """What an earlier write has left, finished or not. affexp makes no links."""
    listed = _listed(path.with_suffix(UNFINISHED))
    if _is_record(path):
        listed |= _listed(path)
    return {name: file for name, file in listed.items() if file.is_file() and not file.is_symlink()}


def _keep_edited(path: Path, earlier: Mapping[str, Path]) -> None:
    """Rename the listed files that no longer hold what affexp wrote."""
    checksums = _fields(path).get("checksums", {})
    for name, file in earlier.items():
        if name in checksums and _checksum(file.read_bytes()) != checksums[name]:
            places = (file.with_stem(f"{file.stem}.edited-{number}") for number in count(1))
            kept = file.rename(next(place for place in places if not os.path.lexists(place)))
            say(f"{name} was changed after affexp wrote it, and is kept as {kept}")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]

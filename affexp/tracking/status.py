"""A run's status, kept in its folder so that it can be logged at any time and exactly once.

In a folder that holds results, a new run's status and config are pending: they lie in a subfolder
until its results replace the earlier ones, which so stay whole and rightly described if it fails.
"""

import json
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from affexp.errors import AffexpError
from affexp.files import write_atomically
from affexp.report.outputs import (
    PENDING,
    STATUS_FILE,
    command_files,
    holds_results,
    published_files,
    writing,
)
from affexp.settings.secrets import redact

FORMAT = 1

State = Literal["SCHEDULED", "RUNNING", "FINISHED", "FAILED", "KILLED"]

# By folder, the statuses for which the disk had no room.
_unsaved: dict[Path, "RunStatus"] = {}


def now() -> int:
    """The time in milliseconds, as MLflow counts it."""
    return time.time_ns() // 1_000_000


@dataclass(frozen=True)
class RunStatus:
    """The content of tracking.json: a run's identity, how far it has got, and how it ended.

    A job of a sweep has the sweep's `id` as its `parent`.
    """

    name: str
    params: dict[str, str]
    command: str = ""
    is_sweep: bool = False
    parent: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    status: State = "SCHEDULED"
    started: int | None = None
    ended: int | None = None
    error: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The status that is saved in the folder."""
        try:
            values = json.loads((folder / STATUS_FILE).read_bytes())
            if values.pop("format") == FORMAT:
                return cls(**values)
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise AffexpError(f"{folder / STATUS_FILE} is damaged, or comes from a newer affexp.")

    def save(self, folder: Path) -> Self:
        """Write the status with its secrets masked, and return it as it was written."""
        values = {"format": FORMAT} | redact(asdict(self))
        with writing(folder):
            write_atomically(folder / STATUS_FILE, json.dumps(values, indent=2).encode())
        return self.read(folder)

    @classmethod
    def latest(cls, folder: Path) -> "RunStatus":
        """The status of the last command that was to write the folder."""
        if folder in _unsaved:
            return _unsaved[folder]
        try:
            return cls.read(folder / PENDING)
        except FileNotFoundError:
            return cls.read(folder)

    def schedule(self, folder: Path) -> Path:
        """Save this as the folder's latest status, and return where it lies."""
        _unsaved.pop(folder, None)
        with writing(folder):
            _clear_pending(folder)
        place = folder / PENDING if holds_results(folder) else folder
        self.save(place)
        return place

    def note(self, folder: Path) -> "RunStatus":
        """Update the folder's latest status. If the disk refuses, this process still knows it."""
        _unsaved[folder] = RunStatus(**redact(asdict(self)))
        with suppress(AffexpError):
            self.save(status_folder(folder))
            del _unsaved[folder]
        return self.latest(folder)

    @property
    def is_settled(self) -> bool:
        """Whether it has finished or failed. One that was KILLED may go back to the queue."""
        return self.status in ("FINISHED", "FAILED")

    def begun(self) -> Self:
        """A copy that is RUNNING. A requeued job keeps its id and its first start time."""
        return replace(
            self, status="RUNNING", started=self.started or now(), ended=None, error=None
        )

    def closed(self, status: State, error: str | None = None) -> Self:
        """A copy that has ended now."""
        return replace(self, status=status, ended=now(), error=error)


def status_folder(folder: Path) -> Path:
    """Where the folder's latest status lies."""
    return folder / PENDING if (folder / PENDING / STATUS_FILE).exists() else folder


def adopt_pending(folder: Path) -> None:
    """Make the pending status and config the folder's own, once the new results are written."""
    with writing(folder):
        # The status comes last, since it says where the others are.
        for name, path in command_files(folder / PENDING).items():
            (folder / name).parent.mkdir(exist_ok=True)
            path.replace(folder / name)
        _clear_pending(folder)


def _clear_pending(folder: Path) -> None:
    pending = folder / PENDING
    for path in published_files(pending).values():
        path.unlink()
    for empty in (*pending.glob("*/"), pending):
        with suppress(OSError):
            empty.rmdir()

"""A run's status, kept in its folder so that it can be logged at any time and exactly once."""

import json
import time
import uuid
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from affexp.errors import AffexpError
from affexp.files import write_atomically
from affexp.settings.secrets import redact

FORMAT = 1
STATUS_FILE = "tracking.json"

State = Literal["SCHEDULED", "RUNNING", "FINISHED", "FAILED", "KILLED"]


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
        write_atomically(folder / STATUS_FILE, json.dumps(values, indent=2).encode())
        return self.read(folder)

    def begun(self) -> Self:
        """A copy that is RUNNING. A requeued job keeps its id and its first start time."""
        return replace(
            self, status="RUNNING", started=self.started or now(), ended=None, error=None
        )

    def closed(self, status: State, error: str | None = None) -> Self:
        """A copy that has ended now."""
        return replace(self, status=status, ended=now(), error=error)

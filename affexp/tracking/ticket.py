"""What a folder says of its own run, so that it can be logged at any time and exactly once."""

import json
import time
import uuid
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from affexp.errors import AffexpError
from affexp.tracking.secrets import redact

FORMAT = 1
TICKET = "tracking.json"

Status = Literal["SCHEDULED", "RUNNING", "FINISHED", "FAILED", "KILLED"]


def now() -> int:
    """In milliseconds, as MLflow counts."""
    return time.time_ns() // 1_000_000


@dataclass(frozen=True)
class Ticket:
    """A job of a sweep has the id of the sweep's ticket as its `parent`."""

    name: str
    params: dict[str, str]
    command: str = ""
    is_sweep: bool = False
    parent: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    status: Status = "SCHEDULED"
    started: int | None = None
    ended: int | None = None
    error: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            values = json.loads((folder / TICKET).read_bytes())
            if values.pop("format") == FORMAT:
                return cls(**values)
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise AffexpError(f"{folder / TICKET} is damaged, or comes from a newer affexp.")

    def save(self, folder: Path) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = folder / f".{TICKET}.{uuid.uuid4().hex}"
        try:
            unfinished.write_text(json.dumps({"format": FORMAT} | redact(asdict(self)), indent=2))
            unfinished.replace(folder / TICKET)
        finally:
            unfinished.unlink(missing_ok=True)
        return self.read(folder)

    def begun(self) -> Self:
        """A job that was requeued begins again under the same id."""
        return replace(
            self, status="RUNNING", started=self.started or now(), ended=None, error=None
        )

    def closed(self, status: Status, error: str | None = None) -> Self:
        return replace(self, status=status, ended=now(), error=error)

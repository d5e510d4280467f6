"""A command's standard output and error, which show no secret and cannot stop its work."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from affexp.console import say
from affexp.settings.secrets import redact


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Guard all that is printed during the block, by libraries and users' analyses too."""
    plain = sys.stdout, sys.stderr
    output, errors = (stream and _Guarded(stream) for stream in plain)
    sys.stdout, sys.stderr = output, errors
    try:
        yield
    finally:
        # A closed pipe means that the reader has seen enough.
        if output and (error := output.finish()) and not isinstance(error, BrokenPipeError):
            say(f"Some of the standard output could not be written: {error.strerror}.")
        if errors:
            errors.finish()
        sys.stdout, sys.stderr = plain


class _Guarded:
    """A text stream that masks secrets, and drops what a closed pipe or a full disk refuses."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        masked = redact(text)
        try:
            try:
                self._stream.write(masked)
            except UnicodeEncodeError:
                encoding = self._stream.encoding
                self._stream.write(masked.encode(encoding, "backslashreplace").decode(encoding))
        except OSError as error:
            self._error = error
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._error = error

    def finish(self) -> OSError | None:
        """Flush the stream, and return the last error that it has met."""
        try:
            self._stream.flush()
        except OSError as error:
            self._error = error
            # Python flushes once more as it exits, and a failure there would set the exit code.
            with suppress(OSError), open(os.devnull, "w") as sink:  # noqa: PTH123
                os.dup2(sink.fileno(), self._stream.fileno())
        return self._error

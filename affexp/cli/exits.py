"""How every command ends: a user's mistake gives one line, and no traceback."""

from collections.abc import Callable

from affexp.cli.streams import guarded_streams
from affexp.console import say
from affexp.errors import AffexpError


def exit_code(command: Callable[[], int | None]) -> int:
    """Run the command with guarded streams. It may return an exit code of its own."""
    with guarded_streams():
        try:
            return command() or 0
        except (AffexpError, OSError) as error:
            say(f"Error: {error}")
            return 1
        except KeyboardInterrupt:
            return 130

"""Messages and progress bars, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

_LOG_SECONDS = 60

# Markup is off because messages quote users' text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    console.print(message, soft_wrap=True)


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Show a bar with the time left, and yield the function that advances it."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        refresh_per_second=1,
        speed_estimate_period=300,
    ) as bar:
        task = bar.add_task(description, total=total, completed=done)
        last_line = time.monotonic()

        def advance(count: int) -> None:
            nonlocal last_line
            bar.advance(task, count)
            # A log file cannot redraw a bar, so it gets a new line now and then.
            if not console.is_interactive and time.monotonic() - last_line > _LOG_SECONDS:
                last_line = time.monotonic()
                console.print(bar)

        yield advance

"""Messages and progress bars, on standard error."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

Item = TypeVar("Item")

_QUIET_SECONDS = 1
_LOG_SECONDS = 60


def plain_console(stderr: bool = False) -> Console:
    """A console that takes nothing for markup, since messages and tables quote users' text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


console = plain_console(stderr=True)


def say(message: str) -> None:
    console.print(message, soft_wrap=True)


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield the function that advances a bar with the time left. Quick work shows no bar."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        refresh_per_second=1,
        speed_estimate_period=300,
    )
    task = bar.add_task(description, total=total, completed=done)
    start = last_line = time.monotonic()

    def advance(count: int) -> None:
        nonlocal last_line
        bar.advance(task, count)
        now = time.monotonic()
        if now - start > _QUIET_SECONDS:
            bar.start()
        # A log file cannot redraw a bar, so it gets a new line now and then.
        if not console.is_interactive and now - last_line > _LOG_SECONDS:
            last_line = now
            console.print(bar)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def with_progress(description: str, items: Iterable[Item], count: int = 0) -> Iterator[Item]:
    """The items, with a bar that follows the loop over them. An iterator needs their `count`."""
    with progress(description, length_hint(items, count)) as advance:
        for item in items:
            yield item
            advance(1)

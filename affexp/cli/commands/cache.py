"""List the cache, or prune it.

    python -m affexp.cache                    list the readings, and the size of everything else
    python -m affexp.cache remove=3f2a91c0    remove the entry whose key begins so
    python -m affexp.cache remove=probes      remove all entries of a kind, or remove=all
    python -m affexp.cache older_than=30      remove what has not been used for 30 days

AFFEXP_CACHE sets the folder. Whatever is removed is computed again when it is next needed.
"""

from datetime import datetime
from itertools import groupby

from rich.filesize import decimal
from rich.table import Column, Table

from affexp.cache import Cache, Entry
from affexp.cache.upkeep import Stored, stored_entries
from affexp.cli.commands.frame import run_command
from affexp.console import plain_console
from affexp.errors import AffexpError
from affexp.study.shards import KIND, PREFIX, linked, own_shards

_SHOWN_KEY = 8


def main() -> None:
    run_command(__doc__, _manage, (), ("remove", "older_than"))


def _manage(remove: str | None = None, older_than: str | None = None) -> None:
    cache = Cache()
    entries = stored_entries(cache)
    if remove is None and older_than is None:
        _list(entries, cache)
        return
    if remove not in (None, "all"):
        entries = [
            entry
            for entry in entries
            if remove in (entry.kind, entry.entry.key, entry.entry.key[:_SHOWN_KEY])
        ]
        if not entries:
            raise AffexpError(f"No entry matches {remove!r}. `python -m affexp.cache` lists them.")
    if older_than is not None:
        if not older_than.isdecimal():
            raise AffexpError(f"older_than={older_than} should be a whole number of days.")
        entries = [one for one in entries if (datetime.now() - one.used).days >= int(older_than)]
    try:
        removed = [entry for entry in entries if entry.remove()]
    except OSError as error:
        raise AffexpError(
            f"Cannot prune the cache in {cache.root}: {error}. That takes the right to write to it."
        ) from None
    print(f"Removed {_count(removed)}, {decimal(sum(entry.size for entry in removed))}.")
    if len(removed) < len(entries):
        print(f"Left {len(entries) - len(removed)} that a running job is writing.")


def _count(entries: list[Stored]) -> str:
    return "1 entry" if len(entries) == 1 else f"{len(entries)} entries"


def _holds(entry: Entry) -> str:
    """The description of some readings, with their number and the entries that they adopt."""
    if not (names := entry.names(PREFIX)):
        return entry.description
    count = len({text for shard in own_shards(entry) for text in shard.hashes})
    links = filter(None, (linked(entry, name) for name in names))
    adopted = sorted({one.key[:_SHOWN_KEY] for one in links if one.folder.exists()})
    more = f", and those of {', '.join(adopted)}" if adopted else ""
    return f"{entry.description}: {count:,} texts{more}"


def _list(entries: list[Stored], cache: Cache) -> None:
    holds = Column("Holds", overflow="fold")
    table = Table("Kind", "Key", holds, "Size", "Last used", box=None)
    for kind, group in groupby(entries, key=lambda entry: entry.kind):
        single = kind == KIND
        for some in [[entry] for entry in group] if single else [list(group)]:
            table.add_row(
                kind,
                some[0].entry.key[:_SHOWN_KEY] if single else "",
                _holds(some[0].entry) if single else _count(some),
                decimal(sum(entry.size for entry in some)),
                f"{max(entry.used for entry in some):%Y-%m-%d}",
            )
    output = plain_console()
    output.print(table)
    output.print(f"{decimal(sum(entry.size for entry in entries))} in {cache.root}", soft_wrap=True)

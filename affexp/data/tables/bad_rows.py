"""Rows that cannot be split into their fields: refused together, or skipped and counted."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from affexp.data.cells import listing
from affexp.data.section import key
from affexp.errors import AffexpError

# None refuses them too, for files that have no such setting.
Policy = Literal["refuse", "skip"] | None


class BadRow(NamedTuple):
    """A row's first line, what is wrong with it, and how many lines it takes up."""

    line: int
    problem: str
    lines: int = 1


def describe(source: str, bad: Sequence[BadRow]) -> str:
    """The first row's problem, and the number and first lines of them all."""
    return f"{source}, line {bad[0].line}: {bad[0].problem} The file has {_count(bad)}."


def settle(source: str, bad: Sequence[BadRow], policy: Policy, also: str = "") -> tuple[str, ...]:
    """The notice that these rows were skipped, or else their refusal, which `also` continues."""
    if not bad:
        return ()
    if policy == "skip":
        return (f"{source}: {key('bad_rows')}=skip left out {_count(bad)}.",)
    skip = f" {key('bad_rows')}=skip reads the rest." if policy else ""
    raise AffexpError(f"{describe(source, bad)}{also}{skip}")


def _count(bad: Sequence[BadRow]) -> str:
    plural, lines = "s" * (len(bad) > 1), sum(row.lines for row in bad)
    span = f" over {lines:,} lines" * (lines > len(bad))
    return f"{len(bad):,} bad row{plural}{span} (line{plural} {listing((r.line for r in bad), 5)})"

"""A table of any format, and how its columns are found."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from affexp.data import limits
from affexp.data.cells import cell_text, letters, listing
from affexp.errors import AffexpError

# How far down a header may be. ANEW's is under 35 lines of prose.
HEADER_ROWS = 100
_TITLE_LINES = 3
_NAME_CHARACTERS = 20

Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Column:
    """A column that is needed: the one `chosen` by the user's `setting`, or else a `usual` one.

    A `preferred` name wins over those of `beaten`, or by default over all usual ones. Two names of
    `spread` stand in for the column in a header. `advice` ends the error if it is not found.
    """

    role: str
    usual: tuple[str, ...]
    setting: str | None = None
    chosen: str | None = None
    preferred: tuple[str, ...] = ()
    beaten: tuple[str, ...] = ()
    spread: tuple[str, ...] = ()
    advice: str = ""

    @cached_property
    def keys(self) -> frozenset[str]:
        """The `letters` of every name that this column may have."""
        return frozenset(map(letters, [self.chosen] if self.chosen else self.usual))

    @property
    def position(self) -> int | None:
        """The place that a choice such as column2 means."""
        found = re.fullmatch(r"column([1-9]\d{0,5})", letters(self.chosen or ""))
        return int(found[1]) - 1 if found else None

    def matches(self, header: Sequence[str]) -> list[int]:
        """The places in the header whose name could be this column's."""
        if self.chosen and self.chosen in header:
            return [place for place, name in enumerate(header) if name == self.chosen]
        keys, wanted = [letters(name) for name in header], self.keys
        if not self.chosen and (best := set(map(letters, self.preferred))).intersection(keys):
            wanted -= set(map(letters, self.beaten or self.usual)) - best
        return [place for place, key in enumerate(keys) if key and key in wanted]

    def places(self, header: Sequence[str]) -> list[int]:
        """The places that could be this column, by its name or else by its position."""
        return self.matches(header) or [at for at in range(len(header)) if at == self.position]

    def is_in(self, header: Sequence[str]) -> bool:
        """Whether the header names this column, or the several over which it is spread."""
        return bool(self.matches(header)) or len(set(map(letters, header)) & set(self.spread)) > 1


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose columns are read on demand.

    `column(i)` gives the cells under `header[i]`, and `numbers` the line or row of each. `typed(i)`
    gives the same column as a user would want it back, where that differs; None leaves it out.
    """

    source: str
    unit: str
    header: Sequence[str]
    numbers: Sequence[int]
    column: Callable[[int], Sequence[Any]]
    notices: tuple[str, ...] = ()
    typed: Callable[[int], Any] | None = None

    @classmethod
    def of_rows(
        cls,
        source: str,
        unit: str,
        header: Sequence[str],
        rows: Sequence[Row],
        columns: Sequence[Column] = (),
    ) -> "Table":
        """The table of these rows, without empty ones and copies of the header.

        A later header that differs, as where files were joined, is refused. It shows in having
        the same names in another order, or in naming the needed `columns`.
        """
        limits.check_rows(source, len(rows))
        keys = _keys(header)
        filled = [row for row in rows if any(map(cell_text, row[1]))]
        names = {*keys[:1], *(columns[0].keys if len(columns) > 1 else ())}
        longest = _NAME_CHARACTERS + max(map(len, header), default=0)
        distinct = {cell for _, cells in filled for cell in cells if isinstance(cell, str)}
        signs = {cell for cell in distinct if len(cell) <= longest and letters(cell) in names}
        body = []
        for number, cells in filled:
            if not signs.isdisjoint(cells):
                if (found := _keys(cells)) == keys:
                    continue
                named = len(columns) > 1 and all(column.matches(found) for column in columns)
                if sorted(found) == sorted(keys) or (named and max(map(len, found)) <= longest):
                    raise AffexpError(
                        f"{source}, {unit} {number}: this is a second header, and its columns "
                        "differ from the first one's. Save the parts as separate files, and give "
                        "them as a list or a pattern."
                    )
            body.append((number, cells))

        def column(place: int) -> list[Any]:
            return [cells[place] if place < len(cells) else None for _, cells in body]

        table = cls(source, unit, header, [number for number, _ in body], column)
        if copies := len(filled) - len(body):
            return table.noting(f"{source}: left out {copies:,} copies of the header.")
        return table

    def noting(self, *notices: str) -> "Table":
        """The same table with these notices added."""
        return replace(self, notices=self.notices + notices)

    def without(self, places: Collection[int | None]) -> "Table":
        """The same table, in which these columns can no longer be found."""
        header = ["" if place in places else name for place, name in enumerate(self.header)]
        return replace(self, header=header)

    def place(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def find(self, column: Column) -> int:
        """The column's place in the header. Where that is in doubt, the error says what to set."""
        found = column.places(self.header)
        if len(found) == 1:
            return found[0]
        names = listing((self.header[place] for place in found), None)
        if found:
            problem = f"more than one column could hold the {column.role} ({names})"
        elif column.chosen:
            problem = f"there is no column {column.chosen!r}"
        else:
            problem = f"no column has a usual name for the {column.role}"
        remedy = f"Name one column {column.chosen or column.usual[0]!r}"
        if column.setting:
            remedy += (
                f", or choose it with {column.setting}=NAME. In a text file without a header, the "
                "columns are column1, column2 and so on"
            )
        advice = "" if found else column.advice
        columns = listing(filter(None, self.header), None) or "none"
        raise AffexpError(f"{self.source}: {problem}. Its columns: {columns}. {remedy}.{advice}")


def is_header(
    cells: Sequence[str], columns: Sequence[Column], above: Sequence[Sequence[str]] = ()
) -> bool:
    """Whether these cells name every column.

    One usual name, such as "comment", may be a mere value. Then rows like it lie `above` it.
    """
    if len(columns) == 1 and not columns[0].chosen:
        width = sum(map(bool, cells))
        if sum(sum(map(bool, row)) == width for row in above) > (_TITLE_LINES if width == 1 else 0):
            return False
    return all(column.is_in(cells) for column in columns)


def likeliest_header(rows: Sequence[Sequence[str]], columns: Sequence[Column]) -> Sequence[str]:
    """The row to show to the user when none names every column."""

    def likeness(cells: Sequence[str]) -> tuple[int, bool]:
        named = sum(bool(column.matches(cells)) for column in columns)
        # A row that names them all was already turned down, as a mere value.
        return 0 if named == len(columns) else named, sum(map(bool, cells)) > 1

    return max(filter(any, rows), key=likeness, default=())


def title_notice(source: str, unit: str, header: int, titles: int) -> tuple[str, ...]:
    notice = f"{source}: the header is {unit} {header}. Left out above it: {titles} {unit}(s)."
    return (notice,) if titles else ()


def _keys(cells: Sequence[Any]) -> list[str]:
    return [key for cell in cells if (key := letters(cell_text(cell)))]

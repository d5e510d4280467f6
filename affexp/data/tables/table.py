"""A table of any format, and how its columns are found."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from affexp.data import limits
from affexp.data.cells import cell_text, letters, listing
from affexp.errors import AffexpError

# How far down a header may be. ANEW's is under 35 lines of prose.
HEADER_ROWS = 100
_TITLE_LINES = 3

Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Column:
    """A column that is needed: the one `chosen` by the user's `setting`, or else a `usual` one.

    A `preferred` name wins over the usual ones beside it.
    """

    role: str
    usual: tuple[str, ...]
    setting: str | None = None
    chosen: str | None = None
    preferred: str | None = None

    def matches(self, header: Sequence[str]) -> list[int]:
        """The places in the header that could be this column."""
        if self.chosen and self.chosen in header:
            return [place for place, name in enumerate(header) if name == self.chosen]
        keys = [letters(name) for name in header]
        names = [self.preferred] if self.preferred in keys else self.usual
        wanted = {letters(name or "") for name in ([self.chosen] if self.chosen else names)}
        return [place for place, key in enumerate(keys) if key and key in wanted]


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
    def of_rows(cls, source: str, unit: str, header: Sequence[str], rows: Sequence[Row]) -> "Table":
        """The table of these rows, without empty ones and copies of the header."""
        limits.check_rows(source, len(rows))
        first = letters(header[0]) if header else ""
        keys = _keys(header)
        filled = [row for row in rows if any(map(cell_text, row[1]))]
        body = [
            (number, cells)
            for number, cells in filled
            if letters(cell_text(cells[0])) != first or _keys(cells) != keys
        ]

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
        found = column.matches(self.header)
        if len(found) == 1:
            return found[0]
        names = listing(self.header[place] for place in found)
        if found:
            problem = f"more than one column could hold the {column.role} ({names})"
        elif column.chosen:
            problem = f"there is no column {column.chosen!r}"
        else:
            problem = f"no column has a usual name for the {column.role}"
        remedy = f"Name one column {column.usual[0]!r}"
        if column.setting:
            remedy += (
                f", or choose it with {column.setting}=NAME. In a text file without a header, the "
                "columns are column1, column2 and so on"
            )
        columns = listing(filter(None, self.header), 40) or "none"
        raise AffexpError(f"{self.source}: {problem}. Its columns: {columns}. {remedy}.")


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
    return all(column.matches(cells) for column in columns)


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

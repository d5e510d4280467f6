"""CSV, TSV and their kin. A row that does not fit the header is refused, never guessed at."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from affexp.data import limits
from affexp.data.tables.table import (
    HEADER_ROWS,
    Column,
    Row,
    Table,
    is_header,
    likeliest_header,
    title_notice,
)
from affexp.errors import AffexpError

SEPARATORS = "\t;|,"
# For a file of one column, whose texts may hold any of the others.
NO_SEPARATOR = "\x1f"
# An id such as 007, or one too long for a float, would not survive as a number.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e[-+][0-9]{1,2})?")


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. `start` is the number of lines before the data."""

    separator: str
    header: Sequence[str]
    start: int


def parse_delimited(source: str, text: str, columns: Sequence[Column]) -> Table:
    """The table under the first line that names `columns`, with rows numbered by line."""
    limits.check_rows(source, text.count("\n"))
    csv.field_size_limit(limits.TABLE_BYTES)
    lines, separators = text.split("\n"), SEPARATORS
    # Excel's way to name the separator.
    if (hint := lines[0].strip('"')).lower().startswith("sep=") and hint[4:]:
        lines[0], separators = "", hint[4]
    top = lines[:HEADER_ROWS]
    layout = find_header(top, columns, separators) or _without_header(top, separators)
    if not is_header(layout.header, columns):
        leading = [_cells(line, layout.separator) for line in top]
        return Table.of_rows(source, "line", likeliest_header(leading, columns), [])
    titles = sum(bool(line.strip(f'{SEPARATORS} "')) for line in top[: layout.start][:-1])
    notices = title_notice(source, "line", layout.start, titles)
    try:
        rows = _parse(source, lines, layout, csv.QUOTE_MINIMAL)
    except AffexpError as error:
        rows = _parse_unquoted(source, lines, layout, error)
        notices += (f"{source} does not follow CSV's quoting, so its quotes were read as text.",)
    if spanning := [number for number, cells in rows if any("\n" in cell for cell in cells)]:
        notices += (
            f"{source}: {len(spanning):,} quoted rows span several lines (first: line "
            f"{spanning[0]}).",
        )
    table = Table.of_rows(source, "line", layout.header, rows).noting(*notices)
    return replace(table, typed=lambda place: _typed(table.column(place)))


def find_header(
    lines: Sequence[str], columns: Sequence[Column], separators: str = SEPARATORS
) -> Layout | None:
    """The first line that names every column, under the separator that splits it most."""
    for number, line in enumerate(lines, 1):
        splits = {separator: _cells(line, separator) for separator in NO_SEPARATOR + separators}
        fitting = [separator for separator, cells in splits.items() if is_header(cells, columns)]
        if fitting:
            separator = max(fitting, key=lambda separator: len(splits[separator]))
            above = [_cells(title, separator) for title in lines[: number - 1]]
            if is_header(splits[separator], columns, above):
                return Layout(separator, splits[separator], number)
    return None


def _typed(cells: Sequence[str | None]) -> pd.Series:
    """A column as numbers if all its filled cells are plain numbers, and else as written."""
    column = pd.Series([cell or None for cell in cells], dtype="str")
    if all(_PLAIN_NUMBER.fullmatch(cell) for cell in cells if cell):
        whole = all(cell and cell.lstrip("-").isdecimal() for cell in cells)
        return column.astype(int if whole else float)
    return column


def _without_header(lines: Sequence[str], separators: str) -> Layout:
    separator = max(separators, key=lambda separator: sum(separator in line for line in lines))
    first = _cells(next(filter(str.strip, lines), ""), separator)
    return Layout(separator, [f"column{place}" for place in range(1, len(first) + 1)], 0)


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _parse(source: str, lines: Sequence[str], layout: Layout, quoting: Literal[0, 3]) -> list[Row]:
    reader = csv.reader(
        (f"{line}\n" for line in lines[layout.start :]),
        delimiter=layout.separator,
        quoting=quoting,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[Row] = []
    number = layout.start + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append((number, cells))
            number = layout.start + reader.line_num + 1
    except csv.Error:
        raise _stray_quote(source, number) from None
    _check_widths(source, rows, layout)
    _check_swallowed(source, rows, layout)
    return rows


def _parse_unquoted(
    source: str, lines: Sequence[str], layout: Layout, error: AffexpError
) -> list[Row]:
    """The rows with quotes read as text, as TSV files and lists of texts are often written."""
    if layout.separator not in ("\t", NO_SEPARATOR):
        raise error
    try:
        return _parse(source, lines, layout, csv.QUOTE_NONE)
    except AffexpError as unquoted:
        # Whether the file was meant to be quoted is unknown, so both readings are named.
        raise AffexpError(" Or: ".join(dict.fromkeys([str(error), str(unquoted)]))) from None


def _check_widths(source: str, rows: Sequence[Row], layout: Layout) -> None:
    def is_used(place: int) -> bool:
        """Whether the column has a name or, as under a merged heading, most rows fill it."""
        return bool(layout.header[place]) or 2 * sum(any(c[place:]) for _, c in rows) > len(rows)

    width = 1 + max(filter(is_used, range(len(layout.header))))
    # Empty fields at the end are padding only where the header or every row has them.
    padded = max(len(layout.header), min((len(cells) for _, cells in rows), default=0))
    for number, cells in rows:
        if not width <= len(cells) <= padded or any(map(str.strip, cells[width:])):
            raise AffexpError(
                f"{source}, line {number}: expected {width} fields but found {len(cells)}. Put "
                f"double quotes around a field that holds {layout.separator!r} or a line break, "
                "and remove lines that are not data."
            )


def _check_swallowed(source: str, rows: Sequence[Row], layout: Layout) -> None:
    """Refuse a field of several rows that two stray quotes have made by accident."""
    spanning = [
        (number, place, cell)
        for number, cells in rows
        for place, cell in enumerate(cells)
        if "\n" in cell
    ]
    if not spanning or layout.separator == NO_SEPARATOR:
        return
    seen = {
        (place, cell.casefold()) for _, cells in rows for place, cell in enumerate(cells) if cell
    }
    for number, place, cell in spanning:
        first, *_, last = (line.split(layout.separator) for line in cell.casefold().split("\n"))
        following = range(len(layout.header) - 1, place, -1)
        if len(first) > len(following) and len(last) > place:
            inside = [*zip(following, reversed(first), strict=False), *enumerate(last[:place])]
            # Prose holds commas, but hardly ever right beside another row's whole value.
            if layout.separator == "\t" or not seen.isdisjoint(inside):
                raise _stray_quote(source, number)


def _stray_quote(source: str, number: int) -> AffexpError:
    return AffexpError(
        f"{source}, line {number}: a double quote opens a field but does not close it properly. "
        'Quote the whole field and double the quotes inside it: "she said ""hi""".'
    )

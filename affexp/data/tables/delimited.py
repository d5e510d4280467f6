"""CSV, TSV and their kin. A row that does not fit the header is never guessed at."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd

from affexp.data import limits
from affexp.data.tables.bad_rows import BadRow, Policy, describe, settle
from affexp.data.tables.layout import (
    NO_SEPARATOR,
    SEPARATORS,
    Layout,
    by_position,
    find_header,
    split,
    text_and_label,
)
from affexp.data.tables.table import (
    HEADER_ROWS,
    Column,
    Row,
    Table,
    likeliest_header,
    title_notice,
)

# An id such as 007, or one too long for a float, would not survive as a number.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e[-+][0-9]{1,2})?")
_STRAY_QUOTE = (
    "a double quote opens a field but does not close it properly. Quote the whole field and "
    'double the quotes inside it: "she said ""hi""".'
)


def parse_delimited(
    source: str, text: str, columns: Sequence[Column], bad_rows: Policy = None
) -> Table:
    """The table under the first line that names `columns`, with rows numbered by line."""
    limits.check_rows(source, text.count("\n"))
    csv.field_size_limit(limits.TABLE_BYTES)
    lines, separators = text.split("\n"), SEPARATORS
    # Excel's way to name the separator.
    if (hint := lines[0].strip('"')).lower().startswith("sep=") and hint[4:]:
        lines[0], separators = "", hint[4]
    top = lines[:HEADER_ROWS]
    layout = find_header(top, columns, separators) or by_position(top, columns, separators)
    titles = sum(bool(line.strip(f'{SEPARATORS} "')) for line in top[: layout.start][:-1])
    notices = title_notice(source, "line", layout.start, titles)
    if not all(column.is_in(layout.header) or column.places(layout.header) for column in columns):
        unchosen = [column.role for column in columns if not column.chosen] == ["text", "label"]
        if not (unchosen and (evident := text_and_label(top, layout))):
            leading = [split(line, layout.separator) for line in top]
            return Table.of_rows(source, "line", likeliest_header(leading, columns), [])
        layout = evident
        first, second = layout.header
        notices += (f"{source} has no header, and was read as a {first} and then a {second}.",)
    rows, remarks = _rows(source, lines, layout, bad_rows)
    table = Table.of_rows(source, "line", layout.header, rows, columns).noting(*notices, *remarks)
    return replace(table, typed=lambda place: _typed(table.column(place)))


def _typed(cells: Sequence[str | None]) -> pd.Series:
    """A column as numbers if all its filled cells are plain numbers, and else as written."""
    column = pd.Series([cell or None for cell in cells], dtype="str")
    if all(_PLAIN_NUMBER.fullmatch(cell) for cell in cells if cell):
        whole = all(cell and cell.lstrip("-").isdecimal() for cell in cells)
        return column.astype(int if whole else float)
    return column


def _rows(
    source: str, lines: Sequence[str], layout: Layout, policy: Policy
) -> tuple[list[Row], tuple[str, ...]]:
    """The rows that fit, and notices. TSV files and lists of texts often have quotes as text."""
    rows, bad = _parse(lines, layout, csv.QUOTE_MINIMAL)
    notices: tuple[str, ...] = ()
    also = ""
    if bad and layout.separator in ("\t", NO_SEPARATOR):
        plain_rows, plain_bad = _parse(lines, layout, csv.QUOTE_NONE)
        if plain_bad and plain_bad != bad:
            # Whether the file was meant to be quoted is unknown, so both readings are named.
            also = f" Or, with quotes as text: {describe(source, plain_bad)}"
        if len(plain_bad) < sum(row.lines for row in bad) and (not plain_bad or policy == "skip"):
            rows, bad = plain_rows, plain_bad
            notices += (
                f"{source} does not follow CSV's quoting, so its quotes were read as text.",
            )
    notices += settle(source, bad, policy, also)
    if spanning := [number for number, cells in rows if any("\n" in cell for cell in cells)]:
        notices += (
            f"{source}: {len(spanning):,} quoted rows span several lines (first: line "
            f"{spanning[0]}).",
        )
    return rows, notices


def _parse(
    lines: Sequence[str], layout: Layout, quoting: Literal[0, 3]
) -> tuple[list[Row], list[BadRow]]:
    """The good rows and the bad ones. After a stray quote, reading goes on from the next line."""
    rows: list[Row] = []
    problems: dict[int, str] = {}
    done = layout.start
    while done < len(lines):
        start = done
        reader = csv.reader(
            (f"{lines[line]}\n" for line in range(start, len(lines))),
            delimiter=layout.separator,
            quoting=quoting,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    rows.append((done + 1, cells))
                done = start + reader.line_num
        except csv.Error:
            done += 1
            problems[done] = _STRAY_QUOTE
    problems |= dict.fromkeys(_swallowing(rows, layout), _STRAY_QUOTE) | _ragged(rows, layout)
    spans = {number: "".join(cells).count("\n") for number, cells in rows if number in problems}
    bad = [BadRow(line, problems[line], 1 + spans.get(line, 0)) for line in sorted(problems)]
    return [row for row in rows if row[0] not in problems], bad


def _ragged(rows: Sequence[Row], layout: Layout) -> dict[int, str]:
    """The problem of each row that has too many or too few fields."""

    def is_used(place: int) -> bool:
        """Whether the column has a name or, as under a merged heading, most rows fill it."""
        return bool(layout.header[place]) or 2 * sum(any(c[place:]) for _, c in rows) > len(rows)

    width = 1 + max(filter(is_used, range(len(layout.header))))
    # Empty fields at the end are padding only where the header or every whole row has them.
    whole = (len(cells) for _, cells in rows if len(cells) >= width)
    padded = max(len(layout.header), min(whole, default=0))
    return {
        number: f"expected {width} fields but found {len(cells)}. Put double quotes around a "
        f"field that holds {layout.separator!r} or a line break, and remove lines that are not "
        "data."
        for number, cells in rows
        if not width <= len(cells) <= padded or any(map(str.strip, cells[width:]))
    }


def _swallowing(rows: Sequence[Row], layout: Layout) -> Iterator[int]:
    """The rows in which two stray quotes have made one field of several rows."""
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
                yield number

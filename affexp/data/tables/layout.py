"""Where a delimited file's header is, if it has one, and what separates its fields."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from affexp.data.cells import letters
from affexp.data.tables.table import Column, is_header
from affexp.data.word_forms import is_listed

SEPARATORS = "\t;|,"
# For a file of one column, whose texts may hold any of the others.
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. `start` is the number of lines before the data."""

    separator: str
    header: Sequence[str]
    start: int


def find_header(
    lines: Sequence[str], columns: Sequence[Column], separators: str = SEPARATORS
) -> Layout | None:
    """The first line that names every column, under the separator that splits it most."""
    for number, line in enumerate(lines, 1):
        splits = {separator: split(line, separator) for separator in NO_SEPARATOR + separators}
        fitting = [separator for separator, cells in splits.items() if is_header(cells, columns)]
        if fitting:
            separator = max(fitting, key=lambda separator: len(splits[separator]))
            above = [split(title, separator) for title in lines[: number - 1]]
            if is_header(splits[separator], columns, above):
                return Layout(separator, splits[separator], number)
    return None


def by_position(lines: Sequence[str], columns: Sequence[Column], separators: str) -> Layout:
    """The layout where no line names the columns, which are then column1, column2 and so on.

    Columns may be chosen so in a file that has a header. It shows in their usual names.
    """
    by_name = [column for column in columns if column.position is None]
    if 0 < len(by_name) < len(columns) and (layout := find_header(lines, by_name, separators)):
        return layout
    separator = max(separators, key=lambda separator: sum(separator in line for line in lines))
    rows = [(at, split(line, separator)) for at, line in enumerate(lines, 1) if line.strip()]
    chosen = [(column, column.position) for column in columns if column.position is not None]
    for number, cells in rows:
        named = [
            place
            for column, place in chosen
            if place < len(cells) and letters(cells[place]) in map(letters, column.usual)
        ]
        # A label such as "feeling" is a value if other rows have it too.
        unique = any(all(cells[at] not in row or row == cells for _, row in rows) for at in named)
        if len(named) > 1 or (unique and number == rows[0][0]):
            return Layout(separator, cells, number)
    width = len(rows[0][1]) if rows else 0
    return Layout(separator, [f"column{place}" for place in range(1, width + 1)], 0)


def text_and_label(lines: Sequence[str], layout: Layout) -> Layout | None:
    """The layout of a file without a header, if it plainly has a text and a label on each line.

    Most texts have several words, and most labels repeat or are emotion words. The first row must
    look like that too, as a header of unknown names would not.
    """
    rows = [cells for line in lines if len(cells := split(line, layout.separator)) == 2]
    if len(layout.header) != 2:
        return None
    for header, step in ((["text", "label"], 1), (["label", "text"], -1)):
        pairs = [row[::step] for row in rows]
        texts, labels = (Counter(column) for column in zip(*pairs, strict=True))
        likely = [
            (labels[label] > 1 and " " in text and len(labels) < len(texts))
            or (is_listed(label) and text.count(" ") > 1)
            for text, label in pairs
        ]
        if likely[0] and 2 * sum(likely) > len(likely):
            return replace(layout, header=header)
    return None


def split(line: str, separator: str) -> list[str]:
    """One line's fields."""
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]

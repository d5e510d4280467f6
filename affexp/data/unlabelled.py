"""Texts that need no labels: those to score, to trace, or to serve as neutral."""

from collections.abc import Sequence
from dataclasses import dataclass

from affexp.data import limits
from affexp.data.columns import column_of_texts
from affexp.data.decoding import read_text
from affexp.data.files import BUNDLED, File, Paths, find_files
from affexp.data.tables import Column, Table, read_table
from affexp.data.tables.layout import find_header
from affexp.data.texts import choice_notices, column_texts


@dataclass(frozen=True)
class Texts:
    """Texts to score. `rows` holds each text's line or row in its file, and `files` that file."""

    texts: tuple[str, ...]
    rows: tuple[int, ...]
    notices: tuple[str, ...]
    files: tuple[str, ...]


def read_texts(path: Paths, text_column: str | None) -> Texts:
    """The texts to score in these files, which need no labels."""
    column = column_of_texts("text_column", text_column)
    return _texts_in(find_files("input", path), column)


def neutral_texts(path: str | None) -> tuple[str, ...]:
    """Texts that express no emotion.

    Args:
        path: The value of `vectors.neutral`: a .txt file with a text on each line, or a table
            with a column of texts. None takes the bundled ones, which are model-written.

    Example:
        neutral_texts(settings.vectors.neutral)
    """
    files = find_files("vectors.neutral", path or BUNDLED / "neutral.txt")
    return _texts_in(files, column_of_texts(None, None)).texts


def _texts_in(files: Sequence[File], column: Column) -> Texts:
    """The texts in this column of the files, or on the lines of those that are plain text."""
    limits.check_bytes("input", sum(file.size for file in files))
    entries: list[tuple[str, int, str]] = []
    notices: list[str] = []
    for file in files:
        table = _plain_lines(file, column) or read_table(file, [column])
        found, remarks = column_texts(table, place := table.find(column))
        entries += [(text, table.numbers[row], table.source) for row, text in found.items()]
        notices += choice_notices(table, [(column, place)]) + remarks
    texts, rows, sources = zip(*entries, strict=True)
    return Texts(texts, rows, tuple(notices), sources)


def _plain_lines(file: File, column: Column) -> Table | None:
    """A .txt file as a text on each line; None for other files, and if it has a header."""
    if file.path.suffix.lower() != ".txt" or column.chosen:
        return None
    text, notices = read_text(file)
    limits.check_rows(str(file.path), text.count("\n"))
    if find_header([text.lstrip().partition("\n")[0]], [column]):
        return None
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    return Table(
        str(file.path), "line", ["text"], list(lines), lambda _: [*lines.values()], notices
    )

"""A table's column of texts, and what makes a cell unfit to be a text."""

from collections.abc import Iterable

from affexp.data import limits
from affexp.data.cells import cell_text, comparable, left_out, mended
from affexp.data.tables import Column, Table
from affexp.errors import AffexpError


def choice_notices(
    table: Table, taken: Iterable[tuple[Column | None, int | None]]
) -> tuple[str, ...]:
    """Notices of which columns were taken, where neither the user nor their names say so."""
    names = [(column, table.header[at]) for column, at in taken if column and at is not None]
    return tuple(
        f"{table.source}: took the column {name!r} as the {column.role}."
        for column, name in names
        if not column.chosen and not comparable(name).startswith(column.role)
    )


def column_texts(table: Table, place: int) -> tuple[dict[int, str], tuple[str, ...]]:
    """The text of each row that has one, and what the user should know."""
    texts, empty, garbled = {}, [], []
    for row, (number, cell) in enumerate(zip(table.numbers, table.column(place), strict=True)):
        text = cell_text(cell)
        if (whole := mended(text)) != text:
            text = cell_text(whole)
            garbled.append(number)
        if problem := text_problem(cell, text):
            raise AffexpError(f"{table.place(number)}: the text {problem}.")
        if text:
            texts[row] = text
        else:
            empty.append(number)
    if not texts:
        absent = f"{table.source} has no texts under {table.header[place]!r}."
        raise AffexpError(" ".join([absent, *table.notices]))
    notices = table.notices
    if garbled:
        notices += (
            f"Mended {len(garbled):,} text(s) whose punctuation, such as a Windows apostrophe, had "
            f"become control characters (first: {table.place(garbled[0])}).",
        )
    if empty:
        notices += (left_out(len(empty), "with no text", table.place(empty[0])),)
    return texts, notices


def text_problem(cell: object, text: str) -> str:
    """What is wrong with a cell as a text, to follow "the text"; empty if nothing is."""
    if hasattr(cell, "__len__") and not isinstance(cell, str | bytes):
        return "is a list or an object. Choose a column that holds one string in each row"
    if len(text) > limits.TEXT_CHARACTERS:
        return f"has {len(text):,} characters, and the limit is {limits.TEXT_CHARACTERS:,}. Cut it"
    return character_problem(text)


def character_problem(text: str) -> str:
    """The part of `text_problem` that no tokenizer can get past."""
    if not text.isascii() and text.encode(errors="ignore").decode() != text:
        return "holds half of a character, such as an emoji that was cut in two. Remove it"
    return ""

"""The texts of users' tables, with or without labels."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from affexp.data import limits
from affexp.data.cells import cell_text, fold, listing, mended
from affexp.data.columns import CorpusColumns
from affexp.data.decoding import read_text
from affexp.data.files import File
from affexp.data.items import Groups, Items
from affexp.data.labelling import left_out
from affexp.data.one_hot import one_hot_labels
from affexp.data.origins import Origins, unused_name
from affexp.data.ratings import is_summary, rating_values
from affexp.data.section import key
from affexp.data.tables import Column, Table, read_table
from affexp.data.tables.bad_rows import Policy
from affexp.data.tables.layout import find_header
from affexp.errors import AffexpError


@dataclass(frozen=True)
class Texts:
    """Texts to score. `rows` holds each text's line or row in its file, and `files` that file."""

    texts: tuple[str, ...]
    rows: tuple[int, ...]
    notices: tuple[str, ...]
    files: tuple[str, ...]


@lru_cache(maxsize=2)
def file_items(files: tuple[File, ...], columns: CorpusColumns, bad_rows: Policy) -> Items:
    limits.check_bytes(key("path"), sum(file.size for file in files))
    return table_items((read_table(file, columns.needed, bad_rows) for file in files), columns)


def table_items(tables: Iterable[Table], columns: CorpusColumns) -> Items:
    """The rows of these tables that have a text, one table after the other."""
    texts: list[str] = []
    labels: list[str] = []
    groups: list[str] = []
    ratings: dict[str, list[np.ndarray]] = {}
    places: list[tuple[str, str, int]] = []
    notices: list[str] = []
    others: list[pd.DataFrame] = []
    labelled = False
    for table in tables:
        at = columns.find(table)
        found, remarks = _texts(table, at.text)
        rows = list(found)
        texts += found.values()
        labelled |= at.label is not None or bool(at.one_hot)
        labels += (
            one_hot_labels(table, at.one_hot, rows) if at.one_hot else _cells(table, at.label, rows)
        )
        groups += _cells(table, at.group, rows)
        for name, place in zip(list(ratings) or at.ratings, at.ratings.values(), strict=True):
            ratings.setdefault(name, []).append(_ratings(table, place, rows, texts[-1]))
        places += [(table.source, table.unit, table.numbers[row]) for row in rows]
        other, refused = _other_columns(table, at.read, rows)
        others.append(other)
        taken = [(columns.text, at.text), (columns.label, at.label)]
        notices += [*_choices(table, taken), *remarks, *refused]
        if at.one_hot and not columns.one_hot:
            names = listing((table.header[place] for place in at.one_hot), None)
            notices.append(f"{table.source}: took the columns {names} as one-hot labels.")
        limits.check_rows(key("path"), len(texts))
    sources, _, numbers = zip(*places, strict=True)
    origins = Origins(
        np.array(numbers),
        np.array(sources, dtype=object) if len(others) > 1 else None,
        _stacked(others).copy,
    )
    group = columns.group
    return Items(
        tuple(texts),
        tuple(labels) if labelled else None,
        lambda item: "{}, {} {}".format(*places[item]),
        origins,
        tuple(notices),
        Groups(f"{group.setting}={group.chosen}", tuple(groups)) if group else None,
        {name: np.concatenate(parts) for name, parts in ratings.items()},
    )


def _cells(table: Table, place: int | None, rows: Sequence[int]) -> list[str]:
    """These rows of a column, which are empty if there is no such column."""
    if place is None:
        return [""] * len(rows)
    cells = table.column(place)
    return [cell_text(cells[row]) for row in rows]


def _ratings(table: Table, place: int, rows: Sequence[int], last_text: str) -> np.ndarray:
    def origin(item: int) -> str:
        return f"{table.place(table.numbers[rows[item]])}, column {table.header[place]!r}"

    values = rating_values(_cells(table, place, rows), origin)
    if is_summary(last_text, values):
        raise AffexpError(f"{origin(-1)}: this row sums up the others, and is no text. Remove it.")
    return values


def _stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The frames one below the other. Integers that some of them lack are not rounded to floats."""
    shared = set.intersection(*map(set, frames))
    exact = [
        frame.astype(
            {name: object for name in frame.select_dtypes("integer") if name not in shared}
        )
        for frame in frames
    ]
    return pd.concat(exact, ignore_index=True)


def _other_columns(
    table: Table, used: Collection[int], rows: list[int]
) -> tuple[pd.DataFrame, list[str]]:
    """These rows of the columns that are not `used`, and a notice for each that pandas refuses.

    A column without a name is named by its place.
    """
    columns: dict[str, pd.Series] = {}
    notices = []
    for place, name in enumerate(table.header):
        try:
            column = None if place in used else _series(table, place)
            if column is not None and (name or column.notna().any()):
                # pandas 3 refuses invalid text by itself, but pandas 2 keeps it until it is saved.
                pa.array([name, *column.dropna()] if infer_dtype(column) == "string" else [name])
                columns[unused_name(name or f"column{place + 1}", columns)] = column.iloc[rows]
        # No analysis needs these columns, so half an emoji in one must not stop the run.
        except (ValueError, pa.ArrowException) as error:
            notices.append(f"{table.source}: `items` lacks the column {name!r} ({error}).")
    return pd.DataFrame(columns, index=rows), notices


def _series(table: Table, place: int) -> pd.Series | None:
    cells = (table.typed or table.column)(place)
    # Beside a gap, pandas would round long integers to floats.
    exact = isinstance(cells, list) and None in cells and int in map(type, cells)
    return None if cells is None else pd.Series(cells, dtype=object if exact else None)


def unlabelled_texts(files: Sequence[File], column: Column) -> Texts:
    limits.check_bytes("input", sum(file.size for file in files))
    entries: list[tuple[str, int, str]] = []
    notices: list[str] = []
    for file in files:
        table = _plain_lines(file, column) or read_table(file, [column])
        found, remarks = _texts(table, place := table.find(column))
        entries += [(text, table.numbers[row], table.source) for row, text in found.items()]
        notices += _choices(table, [(column, place)]) + remarks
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


def _choices(table: Table, taken: Iterable[tuple[Column | None, int | None]]) -> tuple[str, ...]:
    """Notices of which columns were taken, where neither the user nor their names say so."""
    names = [(column, table.header[at]) for column, at in taken if column and at is not None]
    return tuple(
        f"{table.source}: took the column {name!r} as the {column.role}."
        for column, name in names
        if not column.chosen and not fold(name).startswith(column.role)
    )


def _texts(table: Table, place: int) -> tuple[dict[int, str], tuple[str, ...]]:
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

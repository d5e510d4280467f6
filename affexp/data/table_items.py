"""The items of a corpus in users' tables: texts with labels, ratings and groups."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from affexp.data import limits
from affexp.data.cells import cell_text, listing
from affexp.data.columns import CorpusColumns
from affexp.data.files import File
from affexp.data.items import GroupColumn, Items
from affexp.data.one_hot import one_hot_labels
from affexp.data.origins import Origins
from affexp.data.other_columns import other_columns, stacked
from affexp.data.ratings import is_summary, rating_values
from affexp.data.section import key
from affexp.data.tables import Table, read_table
from affexp.data.tables.bad_rows import Policy
from affexp.data.texts import choice_notices, column_texts
from affexp.errors import AffexpError


@lru_cache(maxsize=2)
def file_items(files: tuple[File, ...], columns: CorpusColumns, bad_rows: Policy) -> Items:
    """The items of these files, one file after the other."""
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
        found, remarks = column_texts(table, at.text)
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
        other, refused = other_columns(table, at.read, rows)
        others.append(other)
        taken = [(columns.text, at.text), (columns.label, at.label)]
        notices += [*choice_notices(table, taken), *remarks, *refused]
        if at.one_hot and not columns.one_hot:
            names = listing((table.header[place] for place in at.one_hot), None)
            notices.append(f"{table.source}: took the columns {names} as one-hot labels.")
        limits.check_rows(key("path"), len(texts))
    sources, _, numbers = zip(*places, strict=True)
    origins = Origins(
        np.array(numbers),
        np.array(sources, dtype=object) if len(others) > 1 else None,
        stacked(others).copy,
    )
    group = columns.group
    return Items(
        tuple(texts),
        tuple(labels) if labelled else None,
        lambda item: "{}, {} {}".format(*places[item]),
        origins,
        tuple(notices),
        GroupColumn(f"{group.setting}={group.chosen}", tuple(groups)) if group else None,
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

"""Labels that are written as a column of 0 and 1 for each."""

from collections.abc import Collection, Sequence

from affexp.data.cells import NUMBER, cell_text, comparable
from affexp.data.ratings import NO_RATING
from affexp.data.section import key
from affexp.data.tables import Table
from affexp.data.word_forms import is_listed
from affexp.errors import AffexpError

_WORDS = {"true": 1, "yes": 1, "x": 1, "false": 0, "no": 0} | dict.fromkeys(NO_RATING, 0)


def evident_one_hot(table: Table, used: Collection[int | None]) -> list[int]:
    """The columns of 0 and 1, if they are exactly those that emotion words name; else none.

    Fewer than two such names give none. More that are in doubt are refused, with the key to set.
    """
    free = [place for place, name in enumerate(table.header) if name and place not in used]
    named = [place for place in free if is_listed(table.header[place])]
    if len(named) < 2:
        return []
    values = {place: set(map(_value, set(map(cell_text, table.column(place))))) for place in free}
    binary = [place for place in free if values[place] <= {0, 1}]
    listed = f"[{','.join(table.header[place] for place in named)}]"
    if not set(named) <= set(binary):
        remedy = f"If these are ratings, set '{key('rating_columns')}={listed}'"
    elif others := [table.header[p] for p in binary if p not in named and 1 in values[p]]:
        remedy = (
            f"If these are the labels, set '{key('label_columns')}={listed}', and add any of "
            f"{', '.join(others)} that is a label too"
        )
    else:
        return named
    raise AffexpError(
        f"{table.source} has no column of labels, but several that emotions name. {remedy}. Its "
        f"columns: {', '.join(filter(None, table.header))}."
    )


def one_hot_labels(table: Table, places: Sequence[int], rows: Sequence[int]) -> list[str]:
    """Each row's label: the name of its column with a 1, empty for none, or a list for several."""
    marked: list[list[int]] = [[] for _ in rows]
    for place in places:
        column = table.column(place)
        cells = [cell_text(column[row]) for row in rows]
        meaning = {cell: _value(cell) for cell in set(cells)}
        for row, cell, found in zip(rows, cells, marked, strict=True):
            if meaning[cell] == 1:
                found.append(place)
            elif meaning[cell] != 0:
                raise AffexpError(
                    f"{table.place(table.numbers[row])}: the column {table.header[place]!r} holds "
                    f"{cell[:60]!r}, but {key('label_columns')} takes columns of 0 and 1. A column "
                    f"of names is {key('label_column')}, and amounts are {key('rating_columns')}."
                )
    return [table.header[found[0]] if len(found) == 1 else str(found or "") for found in marked]


def _value(cell: str) -> float | None:
    plain = comparable(cell).replace(",", ".")
    return float(plain) if NUMBER.fullmatch(plain) else _WORDS.get(plain)

"""Files of word norms, in the layouts that their publishers and users give them."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from affexp.data.cells import cell_text, comparable
from affexp.data.decoding import read_text
from affexp.data.files import File
from affexp.data.ratings import NO_RATING, rating_value
from affexp.data.spelling import caseless, spellings
from affexp.data.tables import Column, Table, read_table
from affexp.data.tables.delimited import parse_delimited
from affexp.errors import AffexpError

# The axes that every set has, and that maps are aligned with.
PLANE = ("valence", "arousal")

_WORD = Column(
    "word", ("word", "words", "term", "description", "label", "emotion"), preferred=("word",)
)
# The publishers' names for an axis, in the order of NRC-VAD's columns.
_PUBLISHED = {
    "valence": ("ValMn", "V.Mean.Sum", "VAL", "VAL_M"),
    "arousal": ("AroMn", "A.Mean.Sum", "AROU", "AROU_M"),
    "dominance": ("DomMn", "D.Mean.Sum", "DOM", "DOM_M"),
}
_SECTION = re.compile(
    r'^[ \t"]*(all|male|female) subjects[ \t,;:"]*$', re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Every entry that a file gives each word, in the file's order, with a rating for each axis.

    Beyond valence and arousal, a missing rating is None. Words are keyed by their `caseless` form,
    and `shown` holds the file's own spelling of each.
    """

    axes: tuple[str, ...]
    entries: dict[str, list[tuple[float | None, ...]]]
    shown: dict[str, str]


@lru_cache(maxsize=8)
def read_lexicon(file: File, further: tuple[str, ...] = (), is_nrc: bool = False) -> Lexicon:
    """Valence, arousal, and those of the `further` axes that the file has a column for."""
    columns = {axis: _axis_column(axis) for axis in (*PLANE, *further)}
    word = _WORD
    if is_nrc:
        # It also comes without a header.
        word = replace(word, usual=(*word.usual, "column1"))
        for place, axis in enumerate(_PUBLISHED, 2):
            if column := columns.get(axis):
                columns[axis] = replace(column, usual=(*column.usual, f"column{place}"))
    table = _table(file, (word, *(columns[axis] for axis in PLANE)))
    axes = tuple(a for a, column in columns.items() if a in PLANE or column.matches(table.header))
    cells = [table.column(table.find(column)) for column in (word, *map(columns.__getitem__, axes))]
    entries: dict[str, list[tuple[float | None, ...]]] = {}
    written = []
    for number, *row in zip(table.numbers, *cells, strict=True):
        name, *ratings = map(cell_text, row)
        ratings = list(map(comparable, ratings))
        # Glasgow's second header row has no word.
        if name and NO_RATING.isdisjoint(ratings[: len(PLANE)]):
            values = (
                None if r in NO_RATING else rating_value(r, table.place(number)) for r in ratings
            )
            written.append(name)
            entries.setdefault(caseless(name), []).append(tuple(values))
    if not entries:
        raise AffexpError(f"{file.path} holds no word with both a valence and an arousal.")
    return Lexicon(axes, entries, spellings(written))


def _axis_column(axis: str) -> Column:
    return Column(axis, (axis, f"{axis} mean", f"mean {axis}", *_PUBLISHED.get(axis, ())))


def _table(file: File, columns: tuple[Column, ...]) -> Table:
    """The file's table, without the sections in which ANEW 1999 repeats it for men and women."""
    if file.path.suffix.lower() not in (".txt", ".tsv", ".csv"):
        return read_table(file, columns)
    text, *sections = _SECTION.split(read_text(file)[0])
    for title, section in zip(sections[::2], sections[1::2], strict=True):
        text += section if title.lower() == "all" else "\n" * section.count("\n")
    return parse_delimited(str(file.path), text, columns)

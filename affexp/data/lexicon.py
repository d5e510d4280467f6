"""Files of word norms, in the layouts that their publishers and users give them."""

import re
from dataclasses import replace
from functools import lru_cache

from affexp.data.cells import NUMBER, cell_text, fold
from affexp.data.decoding import read_text
from affexp.data.files import File
from affexp.data.tables import Column, Table, read_table
from affexp.data.tables.delimited import parse_delimited
from affexp.errors import AffexpError

# Every (valence, arousal) that a file gives a word, in the file's order.
Lexicon = dict[str, list[tuple[float, float]]]

_VALENCE = ("valence", "valence mean", "mean valence", "ValMn", "V.Mean.Sum", "VAL", "VAL_M")
_AROUSAL = ("arousal", "arousal mean", "mean arousal", "AroMn", "A.Mean.Sum", "AROU", "AROU_M")
COLUMNS = (
    Column("word", ("word", "words", "term", "description", "label", "emotion"), preferred="word"),
    Column("valence", _VALENCE),
    Column("arousal", _AROUSAL),
)
# NRC-VAD also comes without a header.
NRC_COLUMNS = tuple(
    replace(column, usual=(*column.usual, f"column{place}"))
    for place, column in enumerate(COLUMNS, 1)
)
_MISSING = {"", ".", "-", "na", "n/a", "nan", "null"}
_SECTION = re.compile(
    r'^[ \t"]*(all|male|female) subjects[ \t,;:"]*$', re.IGNORECASE | re.MULTILINE
)


@lru_cache(maxsize=8)
def read_lexicon(file: File, columns: tuple[Column, ...] = COLUMNS) -> Lexicon:
    table = _table(file, columns)
    cells = [table.column(table.find(column)) for column in columns]
    lexicon: Lexicon = {}
    for number, *row in zip(table.numbers, *cells, strict=True):
        word, *ratings = (fold(cell_text(cell)) for cell in row)
        # Glasgow's second header row has no word.
        if word and _MISSING.isdisjoint(ratings):
            valence, arousal = (_number(rating, table.place(number)) for rating in ratings)
            lexicon.setdefault(word, []).append((valence, arousal))
    if not lexicon:
        raise AffexpError(f"{file.path} holds no word with both a valence and an arousal.")
    return lexicon


def _table(file: File, columns: tuple[Column, ...]) -> Table:
    """ANEW 1999 repeats every word for men and for women. Only all subjects' ratings count."""
    if file.path.suffix.lower() not in (".txt", ".tsv", ".csv"):
        return read_table(file, columns)
    text, *sections = _SECTION.split(read_text(file)[0])
    for title, section in zip(sections[::2], sections[1::2], strict=True):
        text += section if title.lower() == "all" else "\n" * section.count("\n")
    return parse_delimited(str(file.path), text, columns)


def _number(written: str, place: str) -> float:
    """No rating reaches a thousand, so a comma is a decimal comma."""
    plain = written.replace(",", ".").replace("−", "-")
    if not NUMBER.fullmatch(plain):
        raise AffexpError(f"{place}: the rating {written!r} is not a number. Mend or empty it.")
    return float(plain)

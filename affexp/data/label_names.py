"""The names that `dataset.label_names` gives to numbered labels."""

import json
import re
from collections.abc import Sequence

from affexp.data.cells import comparable
from affexp.data.decoding import read_text
from affexp.data.files import find_file
from affexp.data.section import key
from affexp.data.tables.layout import split
from affexp.errors import AffexpError

_INTEGER = re.compile(r"(-?\d{1,15})(?:\.0+)?")
_NUMBERED = re.compile(r"(-?\d{1,15})(?:\s*[:=]\s*|[.)]?\s+)(\S.*)")

Pair = tuple[object, object]


def label_names(given: str | Sequence[str] | None) -> dict[str, str]:
    """Each number's name. A list counts from 0, and so does a file that gives no numbers."""
    source = key("label_names")
    pairs: Sequence[Pair] = list(enumerate(given or ()))
    if isinstance(given, str):
        file = find_file(source, given)
        source, text = f"{source}: {file.path}", read_text(file)[0].strip("\n ")
        is_json = file.path.suffix.lower() == ".json" or text.startswith("{")
        pairs = _from_json(source, text) if is_json else _from_lines(source, text.split("\n"))
    names: dict[str, str] = {}
    for number, name in pairs:
        whole = _INTEGER.fullmatch(str(number))
        if not whole or not isinstance(name, str) or not comparable(name):
            raise AffexpError(
                f"{source} must give each number one name, which may not be empty, but it gives "
                f"{str(number)[:60]!r} the name {str(name)[:60]!r}."
            )
        if names.setdefault(str(int(whole[1])), name) != name:
            raise AffexpError(f"{source} names the number {number} twice. Keep one name.")
    if isinstance(given, str) and len(names) < 2:
        raise AffexpError(f"{source} gives fewer than two names. Give one for each number.")
    return names


def _from_json(source: str, text: str) -> Sequence[Pair]:
    """A list of names, `id2label` or `label2id`, alone or in a model's config."""
    try:
        # Objects stay pairs, so that a number that is named twice shows.
        value = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise AffexpError(f"{source}: cannot read this JSON ({error}). Mend it there.") from None
    if isinstance(value, tuple):
        inner = dict(value)
        value = inner.get("id2label", inner.get("label2id", value))
    if not isinstance(value, tuple):
        return list(enumerate(value if isinstance(value, list) else [value]))
    return _number_first(value)


def _from_lines(source: str, lines: Sequence[str]) -> Sequence[Pair]:
    """Each line's number and name, or else the lines as names that count from 0."""
    filled = [(line, cells) for line, cells in enumerate(map(_cells, lines), 1) if cells]
    numbered = [line for line, cells in filled if len(cells) > 1 and any(map(_is_integer, cells))]
    if numbered and filled[0][0] not in numbered:
        filled = filled[1:]  # a header
    names = {cells[-1] for _, cells in filled}
    # "1 star", "2 stars" and "3 stars" are names, which shows in what would be left of them.
    spaced = not any(re.search("[\t,;|:=]", line) for line in lines)
    if not numbered or (spaced and min(len(names), len(numbered)) < len(filled)):
        return list(enumerate(lines))
    for line, cells in filled:
        if line not in numbered or len(cells) != 2:
            raise AffexpError(
                f"{source}, line {line}: expected a number and a name. Give every line both, or "
                "give names alone."
            )
    return _number_first([(cells[0], cells[1]) for _, cells in filled])


def _cells(line: str) -> list[str]:
    """The line's number and name, in its order, or else what it holds."""
    numbered = _NUMBERED.fullmatch(line.strip())
    if numbered and "\t" not in numbered[2] and numbered[2][0] not in ",;|":
        return [numbered[1], numbered[2].strip("\"', ")]
    separator = next((mark for mark in "\t;|,:=" if mark in line), "\t")
    cells = split(line, separator)
    return cells[:2] + list(filter(None, cells[2:])) if any(cells) else []


def _is_integer(value: object) -> bool:
    return bool(_INTEGER.fullmatch(str(value)))


def _number_first(pairs: Sequence[Pair]) -> Sequence[Pair]:
    if all(_is_integer(first) for first, _ in pairs):
        return pairs
    return [(number, name) for name, number in pairs]

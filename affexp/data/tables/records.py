"""JSON and JSON Lines."""

import json
from collections.abc import Sequence
from typing import Any

from affexp.data import limits
from affexp.data.cells import fold
from affexp.data.tables.table import Table
from affexp.errors import AffexpError

Record = tuple[int, Any]


def parse_records(source: str, text: str) -> Table:
    """The table in JSON or JSON Lines, told apart by content since both are saved as .json."""
    start = text.lstrip()
    if start.startswith("{") and _is_json(start.partition("\n")[0]) and "\n" in start.rstrip():
        limits.check_rows(source, text.count("\n"))
        lines = [pair for pair in enumerate(text.split("\n"), 1) if pair[1].strip()]
        return _table(source, "line", [(at, _load(source, line, at)) for at, line in lines])
    records = _records(source, _load(source, text, 1))
    limits.check_rows(source, len(records))
    return _table(source, "record", list(enumerate(records, 1)))


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _load(source: str, text: str, line: int) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, error.msg
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise AffexpError(f"{source}, line {line}: cannot read this JSON ({cause}). Mend it there.")


def _without_repeats(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError("an object holds a key twice")
    return values


def _records(source: str, value: Any) -> list[Any]:
    """A list of records, bare or under one key, or the layouts that pandas writes."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    nested = [part for part in parts if isinstance(part, list) and part and type(part[0]) is dict]
    if len(nested) > 1:
        raise AffexpError(f"{source} holds several lists of records. Save each as its own file.")
    if nested:
        return nested[0]
    try:
        if {"columns", "data"} <= value.keys():
            return [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
        if all(isinstance(part, list) for part in parts):
            return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    except (TypeError, ValueError):
        raise AffexpError(f"{source}: the columns differ in length. Make them equal.") from None
    if not all(isinstance(part, dict) for part in parts):
        return [value]
    if all(key.isdecimal() for part in parts for key in part):
        index = dict.fromkeys(key for part in parts for key in part)
        return [{name: part.get(key) for name, part in value.items()} for key in index]
    return parts


def _table(source: str, unit: str, records: Sequence[Record]) -> Table:
    for number, record in records:
        if not isinstance(record, dict):
            raise AffexpError(
                f"{source}, {unit} {number}: a record must be an object with named fields, such "
                'as {"text": "…", "label": "joy"}.'
            )
    # Spellings of a key are one column, unless some record holds both.
    shapes = dict.fromkeys(tuple(record) for _, record in records)
    distinct = any(len(set(map(fold, keys))) < len(keys) for keys in shapes)
    spellings: dict[str, set[str]] = {}
    for key in (key for keys in shapes for key in keys):
        spellings.setdefault(key if distinct else fold(key), set()).add(key)
    header = list(spellings)

    def column(place: int) -> list[Any]:
        keys = spellings[header[place]]
        return [next((record[key] for key in keys if key in record), None) for _, record in records]

    return Table(source, unit, header, [number for number, _ in records], column)

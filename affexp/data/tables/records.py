"""JSON and JSON Lines."""

import json
from collections.abc import Sequence
from typing import Any

from affexp.data import limits
from affexp.data.cells import comparable
from affexp.data.tables.bad_rows import BadRow, Policy, settle
from affexp.data.tables.table import Table
from affexp.errors import AffexpError

Record = tuple[int, dict[str, Any]]
_NO_OBJECT = 'a record must be an object with named fields, such as {"text": "…", "label": "joy"}.'


def parse_records(source: str, text: str, bad_rows: Policy = None) -> Table:
    """The table in JSON or JSON Lines, told apart by content since both are saved as .json."""
    lines = text.strip().split("\n", 2)
    if len(lines) > 1 and _is_object(lines[0]):
        return _json_lines(source, text, bad_rows)
    try:
        records = _records(source, _load(text))
    except (ValueError, RecursionError) as error:
        if len(lines) > 1 and lines[0][0] != "[" and _is_object(lines[1]):
            return _json_lines(source, text, bad_rows)
        line = error.lineno if isinstance(error, json.JSONDecodeError) else 1
        raise AffexpError(f"{source}, line {line}: {_unreadable(error)}") from None
    limits.check_rows(source, len(records))
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise AffexpError(f"{source}, record {number}: {_NO_OBJECT}")
    return _table(source, "record", list(enumerate(records, 1)))


def _json_lines(source: str, text: str, policy: Policy) -> Table:
    limits.check_rows(source, text.count("\n"))
    records, bad = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and isinstance(record := _load(line), dict):
                records.append((number, record))
            elif line.strip():
                bad.append(BadRow(number, _NO_OBJECT))
        except (ValueError, RecursionError) as error:
            bad.append(BadRow(number, _unreadable(error)))
    return _table(source, "line", records).noting(*settle(source, bad, policy))


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _load(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_without_repeats)


def _unreadable(error: Exception) -> str:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else error
    return f"cannot read this JSON ({cause}). Mend it there."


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
    # Spellings of a key are one column, unless some record holds both.
    shapes = dict.fromkeys(tuple(record) for _, record in records)
    distinct = any(len(set(map(comparable, keys))) < len(keys) for keys in shapes)
    spellings: dict[str, set[str]] = {}
    for key in (key for keys in shapes for key in keys):
        spellings.setdefault(key if distinct else comparable(key), set()).add(key)
    header = list(spellings)

    def column(place: int) -> list[Any]:
        keys = spellings[header[place]]
        return [next((record[key] for key in keys if key in record), None) for _, record in records]

    return Table(source, unit, header, [number for number, _ in records], column)

"""CSV files that a spreadsheet opens safely and that read back exactly."""

import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from affexp.files import write_atomically
from affexp.report.outputs import writing

# Apostrophes that already lead a formula get one more, so that escaping can be undone.
_FORMULA = re.compile("'*([ \n]*[-=+@－＝＋＠]|[\t\r])")
_ESCAPED = re.compile(f"'{_FORMULA.pattern}")
_NUMBER = re.compile("-[0-9]+([.][0-9]+)?([eE][-+]?[0-9]+)?")
# The types for Python objects that are numbers or truth values but for missing ones.
_WITH_GAPS = {"boolean": "boolean", "integer": "Int64", "floating": "Float64"}
# pandas 3's name for text. pandas 2 holds text as objects, and its `astype` makes a gap "nan".
_TEXT = "str"


def write_csv(frame: pd.DataFrame, path: Path | str) -> None:
    """Write a table atomically. Text that a spreadsheet would run gets a leading apostrophe."""
    path = Path(path)
    with writing(path):
        write_atomically(path, csv_bytes(frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """A table as CSV. Text is always quoted, which tells an empty text from a missing one."""
    frame = plain_table(frame)
    columns = [column for _, column in frame.items()]
    table = pa.table(
        [pa.array(_escape(column) if _type(column) == _TEXT else column) for column in columns],
        names=list(_escape(pd.Series(frame.columns, dtype=_TEXT))),
    )
    content = io.BytesIO()
    csv.write_csv(table, content)
    return content.getvalue()


def column_types(frame: pd.DataFrame) -> dict[str, str]:
    """The type of each column as it is saved, so that `read_csv` need guess nothing."""
    return {name: _type(column) for name, column in plain_table(frame).items()}


def read_csv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    """The table that `csv_bytes` saved, given its `column_types`."""
    if not types:
        return pd.DataFrame()
    numbers = {name: dtype for name, dtype in types.items() if dtype != _TEXT}
    table = csv.read_csv(
        path,
        csv.ReadOptions(column_names=list(types), skip_rows_after_names=1, block_size=1 << 26),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(types, pa.large_string())
            | {name: pa.array(pd.Series([], dtype=dtype)).type for name, dtype in numbers.items()},
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    frame = table.to_pandas(integer_object_nulls=True).astype(numbers)
    for name in types.keys() - numbers:
        frame[name] = _rewritten(
            frame[name], lambda text: text[1:] if _ESCAPED.match(text) else text
        )
    return frame


def plain_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The table as it is saved and shown: numbers, truth values and text, without its index.

    Column names become distinct texts: ("x", "mean") gives "x/mean", and a second "x" gives "x.1".
    """
    columns: dict[str, pd.Series] = {}
    for label, column in frame.reset_index(drop=True).items():
        parts = map(str, label if isinstance(label, tuple) else [label])
        name = first = "/".join(filter(None, parts))
        repeats = 0
        while name in columns:
            repeats += 1
            name = f"{first}.{repeats}"
        columns[name] = _plain(column)
    return pd.DataFrame(columns)


def _plain(column: pd.Series) -> pd.Series:
    """The column as real numbers or truth values if it holds such, and otherwise as text."""
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = column.astype(object)
    column = column.infer_objects()
    if column.dtype == object and (nullable := _WITH_GAPS.get(pd.api.types.infer_dtype(column))):
        with suppress(OverflowError, TypeError):  # integers beyond 64 bits become text
            return column.astype(nullable)
    if column.dtype in ("float16", "longdouble"):
        return column.astype(float)
    if column.dtype.kind in "biuf":
        return column
    if column.dtype == object:
        return _rewritten(column, str)
    return _rewritten(column.astype(_TEXT).mask(column.isna()), str)


def _type(plain: pd.Series) -> str:
    return str(plain.dtype) if plain.dtype.kind in "biuf" else _TEXT


def _rewritten(column: pd.Series, write: Callable[[Any], str]) -> pd.Series:
    """The text that `write` makes of each cell. A missing cell stays missing."""
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pd.Series([None if gap else write(cell) for cell, gap in cells], column.index, _TEXT)


def _escape(texts: pd.Series) -> pd.Series:
    return _rewritten(
        texts,
        lambda text: f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text,
    )

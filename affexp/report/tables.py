"""CSV files that a spreadsheet opens safely and that read back exactly."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from affexp.files import write_atomically
from affexp.report.outputs import writing

# Apostrophes that already lead a formula get one more, so that escaping can be undone.
_FORMULA = "'*([ \n]*[-=+@－＝＋＠]|[\t\r])"
_NUMBER = "-[0-9]+([.][0-9]+)?([eE][-+]?[0-9]+)?"
# The types for Python objects that are numbers or truth values but for missing ones.
_WITH_GAPS = {"boolean": "boolean", "integer": "Int64", "floating": "Float64"}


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
        [pa.array(_escape(column) if column.dtype == "str" else column) for column in columns],
        names=list(_escape(pd.Series(frame.columns, dtype="str"))),
    )
    content = io.BytesIO()
    csv.write_csv(table, content)
    return content.getvalue()


def column_types(frame: pd.DataFrame) -> dict[str, str]:
    """The type of each column as it is saved, so that `read_csv` need guess nothing."""
    return {name: str(dtype) for name, dtype in plain_table(frame).dtypes.items()}


def read_csv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    """The table that `csv_bytes` saved, given its `column_types`."""
    if not types:
        return pd.DataFrame()
    table = csv.read_csv(
        path,
        csv.ReadOptions(column_names=list(types), skip_rows_after_names=1, block_size=1 << 26),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types={
                name: pa.array(pd.Series([], dtype=dtype)).type for name, dtype in types.items()
            },
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    frame = table.to_pandas(integer_object_nulls=True).astype(types)
    for name in frame.columns[frame.dtypes == "str"]:
        frame[name] = frame[name].mask(frame[name].str.match(f"'{_FORMULA}"), frame[name].str[1:])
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
        column = column.map(str, na_action="ignore")
    return column.astype("str")


def _escape(texts: pd.Series) -> pd.Series:
    return texts.mask(texts.str.match(_FORMULA) & ~texts.str.fullmatch(_NUMBER), "'" + texts)

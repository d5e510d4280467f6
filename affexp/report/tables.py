"""CSV files that a spreadsheet opens safely and that read back exactly."""

import io
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from affexp.report.outputs import writing

# Apostrophes that already lead a formula get one more, so that escaping can be undone.
_FORMULA = "'*([ \n]*[-=+@－＝＋＠]|[\t\r])"
_NUMBER = "-[0-9]+([.][0-9]+)?([eE][-+]?[0-9]+)?"


def write_csv(frame: pd.DataFrame, path: Path | str) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    path = Path(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(csv_bytes(frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text is always quoted, which tells an empty text from a missing one."""
    columns = [_plain(column) for _, column in frame.items()]
    table = pa.table(
        [pa.array(_escape(column) if column.dtype == "str" else column) for column in columns],
        names=list(_escape(pd.Series(frame.columns, dtype="str"))),
    )
    content = io.BytesIO()
    csv.write_csv(table, content)
    return content.getvalue()


def column_types(frame: pd.DataFrame) -> dict[str, str]:
    """What `read_csv` needs in order to guess nothing."""
    return {str(name): str(_plain(column).dtype) for name, column in frame.items()}


def read_csv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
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
    frame = table.to_pandas().astype(types)
    for name in frame.columns[frame.dtypes == "str"]:
        frame[name] = frame[name].mask(frame[name].str.match(f"'{_FORMULA}"), frame[name].str[1:])
    return frame


def _plain(column: pd.Series) -> pd.Series:
    """Whatever is not a number or a truth value is text."""
    column = column.infer_objects()
    return column if pd.api.types.is_numeric_dtype(column) else column.astype("str")


def _escape(texts: pd.Series) -> pd.Series:
    return texts.mask(texts.str.match(_FORMULA) & ~texts.str.fullmatch(_NUMBER), "'" + texts)

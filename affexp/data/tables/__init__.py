"""The one reader of users' tables: corpora, texts to score, and norms."""

from collections.abc import Sequence

from affexp.data import limits
from affexp.data.decoding import read_text
from affexp.data.files import File
from affexp.data.section import choice
from affexp.data.tables.bad_rows import Policy
from affexp.data.tables.delimited import parse_delimited
from affexp.data.tables.frames import read_parquet
from affexp.data.tables.records import parse_records
from affexp.data.tables.table import Column, Table
from affexp.data.tables.workbook import read_workbook
from affexp.errors import AffexpError

__all__ = ["JSON_SUFFIXES", "Column", "Table", "read_table"]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_UNREAD = {".xls", ".ods", ".numbers", ".gz", ".zip", ".npz", ".npy", ".pkl", ".feather", ".arrow"}


def read_table(file: File, columns: Sequence[Column], bad_rows: Policy = None) -> Table:
    """The table in a file of any format. `columns` tell the header from a title above it."""
    source, suffix = str(file.path), file.path.suffix.lower()
    if suffix in _UNREAD:
        raise AffexpError(
            f"{source}: cannot read a table from a {suffix} file. Unpack it, or save it as CSV, "
            f"TSV, JSON Lines, JSON, Parquet or xlsx. Vectors go in as {choice('features')}."
        )
    limits.check_bytes(source, file.size)
    if suffix in (".parquet", ".pq"):
        return read_parquet(file.path)
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(file.path, columns)
    text, notices = read_text(file)
    if suffix in JSON_SUFFIXES:
        return parse_records(source, text, bad_rows).noting(*notices)
    return parse_delimited(source, text, columns, bad_rows).noting(*notices)

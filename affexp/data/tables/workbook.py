"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from affexp.data import limits
from affexp.data.cells import cell_text, listing
from affexp.data.tables.table import (
    HEADER_ROWS,
    Column,
    Table,
    is_header,
    likeliest_header,
    title_notice,
)
from affexp.errors import AffexpError

Sheet = list[list[Any]]


def read_workbook(path: Path, columns: Sequence[Column]) -> Table:
    """The one sheet that has these columns."""
    sheets = _read_sheets(path)
    tops = {
        title: [list(map(cell_text, row)) for row in sheet[:HEADER_ROWS]]
        for title, sheet in sheets.items()
    }
    starts = {
        title: found[0]
        for title, top in tops.items()
        if (found := [at for at, cells in enumerate(top) if is_header(cells, columns, top[:at])])
    }
    if not starts:
        header = likeliest_header(list(chain.from_iterable(tops.values())), columns)
        return Table.of_rows(str(path), "row", header, [])
    if len(starts) > 1:
        raise AffexpError(
            f"{path} has several sheets with these columns ({listing(starts)}). Save each sheet "
            "that you want as its own file."
        )
    [(title, start)] = starts.items()
    rows = list(enumerate(sheets[title], 1))[start + 1 :]
    notices = title_notice(str(path), "row", start + 1, sum(map(any, tops[title][:start])))
    if others := [other for other, top in tops.items() if other != title and any(map(any, top))]:
        notices += (f"{path}: read the sheet {title}; not {listing(others)}, with other columns.",)
    return Table.of_rows(str(path), "row", tops[title][start], rows, columns).noting(*notices)


def _read_sheets(path: Path) -> dict[str, Sheet]:
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(str(path), sum(member.file_size for member in archive.infolist()))
        typed = _cells(path, results=False)
        if not any(cell.data_type == "f" for rows in typed.values() for cell in chain(*rows)):
            shown = typed
        else:
            shown = _cells(path, results=True)
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, ValueError) as error:
        raise AffexpError(
            f"{path} is not a readable xlsx workbook ({error}). Save it again, without a password."
        ) from None
    return {
        title: [list(map(_value, *pair)) for pair in zip(rows, shown[title], strict=True)]
        for title, rows in typed.items()
    }


def _cells(path: Path, results: bool) -> dict[str, Sheet]:
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True, data_only=results)) as workbook:
        for sheet in workbook.worksheets:
            # Some programs write a wrong size, which would cut rows off.
            sheet.reset_dimensions()
        return {sheet.title: list(map(list, sheet.iter_rows())) for sheet in workbook.worksheets}


def _value(typed: Any, shown: Any) -> Any:
    """A cell's value. A formula gives its stored result, or else its text, from the "="."""
    value = typed.value if shown.value is None and shown.data_type != "str" else shown.value
    if shown.data_type == "e":
        value = typed.value if shown.value == "#NAME?" else None
    return value.replace("_x000D_", "\r") if isinstance(value, str) else value

"""The columns of a table that no analysis reads, which users get back in `items`."""

from collections.abc import Collection, Sequence

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from affexp.data.origins import unused_name
from affexp.data.tables import Table


def other_columns(
    table: Table, used: Collection[int], rows: list[int]
) -> tuple[pd.DataFrame, list[str]]:
    """These rows of the columns that are not `used`, and a notice for each that pandas refuses.

    A column without a name is named by its place.
    """
    columns: dict[str, pd.Series] = {}
    notices = []
    for place, name in enumerate(table.header):
        try:
            column = None if place in used else _series(table, place)
            if column is not None and (name or column.notna().any()):
                # pandas 3 refuses invalid text by itself, but pandas 2 keeps it until it is saved.
                pa.array([name, *column.dropna()] if infer_dtype(column) == "string" else [name])
                columns[unused_name(name or f"column{place + 1}", columns)] = column.iloc[rows]
        # No analysis needs these columns, so half an emoji in one must not stop the run.
        except (ValueError, pa.ArrowException) as error:
            notices.append(f"{table.source}: `items` lacks the column {name!r} ({error}).")
    return pd.DataFrame(columns, index=rows), notices


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The frames one below the other. Integers that some of them lack are not rounded to floats."""
    shared = set.intersection(*map(set, frames))
    exact = [
        frame.astype(
            {name: object for name in frame.select_dtypes("integer") if name not in shared}
        )
        for frame in frames
    ]
    return pd.concat(exact, ignore_index=True)


def _series(table: Table, place: int) -> pd.Series | None:
    cells = (table.typed or table.column)(place)
    # Beside a gap, pandas would round long integers to floats.
    exact = isinstance(cells, list) and None in cells and int in map(type, cells)
    return None if cells is None else pd.Series(cells, dtype=object if exact else None)

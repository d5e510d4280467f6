"""Tables whose columns are already typed: Parquet files and DataFrames."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affexp.data import limits
from affexp.data.tables.table import Table
from affexp.errors import AffexpError


def read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def unreadable(error: Exception) -> AffexpError:
        return AffexpError(f"{path} is not a whole Parquet file ({error}). Export it again.")

    try:
        metadata = pq.read_metadata(path)
    except (pa.ArrowException, OSError) as error:
        raise unreadable(error) from None
    limits.check_rows(str(path), metadata.num_rows)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    limits.check_bytes(str(path), sum(group.total_byte_size for group in groups))
    header = metadata.schema.to_arrow_schema().names

    def stored(place: int) -> Any:
        try:
            with pq.ParquetFile(path) as file:
                return file.read([header[place]]).column(0)
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from None

    return Table(
        str(path),
        "row",
        header,
        range(1, metadata.num_rows + 1),
        column=lambda place: stored(place).to_pylist(),
        typed=lambda place: stored(place).to_pandas(integer_object_nulls=True),
    )


def frame_table(frame: pd.DataFrame) -> Table:
    """The DataFrame's table. Its rows are numbered by position, whatever its index."""
    limits.check_rows("The DataFrame", len(frame))
    frame = frame.reset_index(drop=True)
    return Table(
        "The DataFrame",
        "position",
        list(map(str, frame)),
        range(len(frame)),
        column=lambda place: list(with_gaps_as_none(frame.iloc[:, place])),
        typed=lambda place: frame.iloc[:, place],
    )


def with_gaps_as_none(values: Any) -> np.ndarray:
    """The values with None for each of pandas' gaps, which would otherwise be read as words."""
    cells = np.array(values, dtype=object)
    cells[pd.isna(cells)] = None
    return cells

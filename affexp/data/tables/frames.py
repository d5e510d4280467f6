"""Tables whose columns are already typed: Parquet files and DataFrames."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from affexp.data import limits
from affexp.data.tables.table import Table
from affexp.errors import AffexpError

if TYPE_CHECKING:
    import pandas as pd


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

    def column(place: int) -> list[Any]:
        try:
            with pq.ParquetFile(path) as file:
                return file.read([header[place]]).column(0).to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from None

    return Table(str(path), "row", header, range(1, metadata.num_rows + 1), column)


def frame_table(frame: "pd.DataFrame") -> Table:
    limits.check_rows("The DataFrame", len(frame))

    def column(place: int) -> list[Any]:
        return list(with_gaps_as_none(frame.iloc[:, place]))

    return Table("The DataFrame", "position", list(map(str, frame)), range(len(frame)), column)


def with_gaps_as_none(values: Any) -> np.ndarray:
    """pandas has several values for a gap, which would otherwise be read as words."""
    import pandas as pd

    cells = np.array(values, dtype=object)
    cells[pd.isna(cells)] = None
    return cells

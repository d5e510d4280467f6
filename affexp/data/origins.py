"""Where in the user's source each item came from, and what else its row holds."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Origins:
    """Each item's line, row or position in its source, as docs/reference/data.md counts them.

    `files` names each item's file, and is None unless there are several. `other_columns()` gives
    the columns besides the text and the label, with a row for each item. They may be private, so
    they never go into a run's folder.
    """

    rows: np.ndarray
    files: np.ndarray | None = None
    other_columns: Callable[[], pd.DataFrame] | None = None

    def take(self, kept: np.ndarray) -> "Origins":
        """The origins of these items alone."""
        read = self.other_columns
        return Origins(
            self.rows[kept],
            None if self.files is None else self.files[kept],
            None if read is None else lambda: read().iloc[kept].reset_index(drop=True),
        )


def unused_name(name: str, taken: Collection[str], prefix: str = "source_") -> str:
    """A column's name, with the prefix before it where it would collide."""
    while name in taken:
        name = prefix + name
    return name

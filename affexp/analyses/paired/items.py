"""Whether two runs have read the same items."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from affexp.data.masking import MASK
from affexp.errors import Undefined
from affexp.results import Outcome

OLDER = "a run comes from an earlier version, which did not save this. Run it again."


@dataclass(frozen=True, eq=False)
class Items:
    """Hashes of a run's labels and texts, its groups, and which texts have had words masked."""

    labels: np.ndarray
    texts: np.ndarray | None
    masked: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, run: Outcome) -> Self:
        """Raises Undefined where the run has not saved its items with their groups."""
        table = run.findings.tables.get("predictions", pd.DataFrame())
        if "group" not in table:
            raise Undefined(OLDER)
        texts, masked = None, np.zeros(len(table), bool)
        if "text" in table:
            texts = _hashes(table["text"])
            if run.settings["dataset"].get("mask_emotion_words"):
                masked = table["text"].str.contains(MASK, regex=False).to_numpy(bool)
        return cls(_hashes(table["label"]), texts, masked, table["group"].to_numpy())

    def check_shared(self, other: "Items") -> None:
        """Raise Undefined unless the two agree item by item. A masked text is still that item."""
        same = np.array_equal(self.labels, other.labels)
        if same and self.texts is not None and other.texts is not None:
            same = bool(((self.texts == other.texts) | self.masked | other.masked).all())
        if not same:
            raise Undefined("the jobs do not share their items and labels.")
        if not np.array_equal(self.groups, other.groups):
            raise Undefined("the jobs group their items differently (dataset.group_column).")


def _hashes(column: pd.Series) -> np.ndarray:
    return pd.util.hash_array(column.to_numpy(object), categorize=False)

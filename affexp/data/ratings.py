"""Columns of numeric ratings: their names, and their cells as numbers."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from affexp.data.cells import comparable, letters
from affexp.data.section import key
from affexp.errors import AffexpError

NO_RATING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
_DECIMAL = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# A column with a plain value above this is no rating scale, so "1,200" may be twelve hundred.
_TOP_OF_SCALES = 100


def rating_names(columns: Sequence[str]) -> list[str]:
    """Each column's name in lower case, with `_` for what a metric's name cannot hold."""
    names = [re.sub(r" *[^\w. -]+ *", "_", column.lower()).strip("_. ") for column in columns]
    for column, name in zip(columns, names, strict=True):
        if not name or names.count(name) > 1:
            raise AffexpError(
                f"{key('rating_columns')}: {column!r} would be {name!r} in the names of metrics, "
                "where each rating needs its own. List each column once, or rename it in letters "
                "and digits."
            )
    return names


def rating_value(written: str, place: str) -> float:
    """The number in a cell, whose decimal mark may be a comma, or NaN if it is empty."""
    plain = _plain(written)
    if plain in NO_RATING:
        return math.nan
    if not _DECIMAL.fullmatch(plain) or math.isinf(value := float(plain.replace(",", "."))):
        raise AffexpError(
            f"{place}: the rating {written[:60]!r} is not a finite number. Mend or empty it."
        )
    return value


def rating_values(cells: Sequence[str], place: Callable[[int], str]) -> np.ndarray:
    """A column's numbers. One such as 1,200 is refused where it may be twelve hundred."""
    first = {cell: row for row, cell in reversed(list(enumerate(cells)))}
    values = {cell: rating_value(cell, place(first[cell])) for cell in dict.fromkeys(cells)}
    numbers = {cell: value for cell, value in values.items() if not math.isnan(value)}
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    large = any(abs(value) > _TOP_OF_SCALES for cell, value in numbers.items() if "," not in cell)
    for marked, in_doubt in ((commas, points or large), (points, commas)):
        if marked and in_doubt and all(_THOUSANDS.fullmatch(_plain(cell)) for cell in marked):
            raise AffexpError(
                f"{place(first[marked[0]])}: the mark in {marked[0]!r} may set off decimals or "
                "thousands. Write the column with decimal points and no other marks."
            )
    return np.array([values[cell] for cell in cells], np.float64)


def is_summary(text: str, values: np.ndarray) -> bool:
    """Whether the last row, which has this text, is a spreadsheet's total or mean of the others."""
    if letters(text) not in ("total", "sum", "mean", "average"):
        return False
    total, count = np.nansum(values[:-1]), np.count_nonzero(~np.isnan(values[:-1]))
    return bool(count > 1 and np.isclose(values[-1], [total, total / count], atol=0.05).any())


def check_ratings(ratings: Mapping[str, np.ndarray]) -> None:
    """Refuse a rating that leaves nothing to predict."""
    for name, values in ratings.items():
        if len(distinct := np.unique(values[~np.isnan(values)])) < 2:
            state = f"{distinct[0]:g} for every rated text" if len(distinct) else "always empty"
            raise AffexpError(
                f"The rating {name!r} is {state}, so there is nothing to predict. Take it out of "
                f"{key('rating_columns')}, or keep more texts."
            )


def _plain(written: str) -> str:
    return comparable(written).replace("−", "-")

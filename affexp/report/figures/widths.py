"""The widths at which figures are printed."""

import math
from numbers import Real

from affexp.errors import AffexpError

# In inches: a column of a two-column page, and a page's text.
WIDTHS = {"column": 3.25, "full": 6.5}
NARROWEST, WIDEST = 3.0, 20.0


def inches(width: str | float, name: str = "width") -> float:
    """The width that a name in WIDTHS or a number of inches stands for."""
    value = WIDTHS.get(width, width) if isinstance(width, str) else width
    try:
        number = float(value) if isinstance(value, str | Real) else math.nan
    except ValueError:
        number = math.nan
    if not NARROWEST <= number <= WIDEST:
        raise AffexpError(
            f"{name}={width!r} should be {', '.join(WIDTHS)}, or a number of inches from "
            f"{NARROWEST:g} to {WIDEST:g}."
        )
    return number

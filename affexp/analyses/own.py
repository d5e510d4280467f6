"""A user's own analysis: a function from a `Study` to `Findings`. It is never cached."""

import inspect
import pkgutil
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from affexp.errors import AffexpError
from affexp.results import Findings
from affexp.study.stages import Study

# Tables and files are saved under their names.
_FILE_NAME = re.compile(r"\w[\w.\-]{0,99}")


def find_function(path: str) -> Callable[[Study], Findings]:
    """The function at a dotted path, in the working folder or an installed package."""
    # `python -m affexp` has the folder on its path; the `affexp` script and workers may not.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        function = pkgutil.resolve_name(":".join(path.rsplit(".", 1)))
        inspect.signature(function).bind("study")
    except Exception as error:
        raise AffexpError(
            f"analysis.steps cannot use {path}: {type(error).__name__}: {error}. It should be "
            f"MODULE.FUNCTION, with the module in {folder} or installed, and a function that "
            "takes the study."
        ) from None
    return function


def run_function(step: str, function: Callable[[Study], Findings], study: Study) -> Findings:
    """What the function finds, in a form that a run's folder can hold."""
    found = function(study)
    if not isinstance(found, Findings):
        raise AffexpError(
            f"{step} returned {type(found).__name__}. "
            "Return affexp.Findings(metrics={…}, tables={…})."
        )
    for name in (*found.tables, *found.files):
        if not isinstance(name, str) or not _FILE_NAME.fullmatch(name):
            raise AffexpError(
                f"{step} names a table or file {name!r}, which cannot be a file's name. "
                "Use letters, digits, _, - and dots."
            )
    tables = {name: _flat(step, name, table) for name, table in found.tables.items()}
    return replace(found, tables=tables, own_metrics={step: tuple(found.metrics)})


def _flat(step: str, name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The table with its index as a column, unless that only numbers the rows."""
    if not isinstance(table, pd.DataFrame):
        raise AffexpError(f"{step} gives {type(table).__name__} as {name!r}. Give a DataFrame.")
    numbers_rows = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    flat = table.reset_index(drop=numbers_rows, allow_duplicates=True)
    flat.columns = flat.columns.to_flat_index().map(str)
    if flat.columns.has_duplicates:
        raise AffexpError(f"{step}'s table {name!r} has two columns of one name. Rename one.")
    return flat

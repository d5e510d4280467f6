"""The plain name and the definition of every metric, claim, table and column.

The pages, the console, the exports and the reference all take them from here. The texts are in
this folder's TOML files, one for each topic, whose keys may hold the fields of `fields.py`.
"""

from affexp.report.definitions.fields import norms_title
from affexp.report.definitions.lookup import (
    Definition,
    describe,
    describe_claim,
    describe_column,
    describe_table,
    undefined,
)

__all__ = [
    "Definition",
    "describe",
    "describe_claim",
    "describe_column",
    "describe_table",
    "norms_title",
    "undefined",
]

"""What the HTML pages share."""

import base64
import re
import struct
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from affexp.report.definitions import describe_claim, describe_column, describe_table, norms_title
from affexp.report.naming import DEMO_MARK


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)


def _prose(text: str) -> Markup:
    """A definition as HTML, with what it has in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = Environment(
    loader=PackageLoader("affexp.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "cell": _cell,
    "prose": _prose,
    "norms_title": norms_title,
    "base64": lambda content: base64.b64encode(content).decode(),
    "png_width": lambda content: struct.unpack_from(">I", content, 16)[0],
}
_TEMPLATES.globals |= {
    function.__name__: function for function in (describe_claim, describe_column, describe_table)
}


def fill(template: str, **values: Any) -> str:
    """The page that a template makes of these values, all of which are escaped."""
    return _TEMPLATES.get_template(template).render(demo_mark=DEMO_MARK, **values)

"""What the two HTML pages share."""

import base64
import struct
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from affexp.report.naming import DEMO_MARK


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)


_TEMPLATES = Environment(
    loader=PackageLoader("affexp.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "cell": _cell,
    "base64": lambda content: base64.b64encode(content).decode(),
    "png_width": lambda content: struct.unpack_from(">I", content, 16)[0],
}


def fill(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(demo_mark=DEMO_MARK, **values)

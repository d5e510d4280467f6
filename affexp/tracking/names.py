"""A run's name in MLflow: short enough for a table's column, and unlike any other's."""

import re
from contextlib import suppress

from affexp.tracking.status import RunStatus

_LONGEST_VALUE, _LONGEST_NAME = 24, 56
_SETTING = re.compile(r"([\w./@]+)=(.*?)(?=, [\w./@]+=|$)", re.DOTALL)
_KEY = re.compile(r"\b(?:analysis|protocol|prompt|dataset|model)\.(?!seed\b|name\b)")
# These say nothing without their key, and neither does a number or a list.
_PLAIN_WORDS = {"true", "false", "null", "none", "auto", "all", "default", "text", "last"}


def short_name(run_status: RunStatus) -> str:
    """The name, as in "gemma, cosine, seed=1 #3f2a". Its end is the start of the run's own id."""
    name = run_status.name
    if run_status.is_sweep:
        name = _KEY.sub("", name)
    elif run_status.parent and _SETTING.match(name):
        name = ", ".join(_setting(*found) for found in _SETTING.findall(name))
    else:
        for key in ("model.name", "dataset.path"):
            with suppress(KeyError):
                name = name.replace(run_status.params[key], _value(run_status.params[key]))
    return f"{_cut(name, _LONGEST_NAME)} #{run_status.id[:4]}"


def _setting(key: str, value: str) -> str:
    speaks = re.match(r"[^\W\d]|[/~]", value) and value.lower() not in _PLAIN_WORDS
    return _value(value) if speaks else f"{_KEY.sub('', key)}={_value(value)}"


def _value(value: str) -> str:
    """The start of a text, or as much of a path's end as fits."""
    while len(value) > _LONGEST_VALUE and (rest := value.partition("/")[2]):
        value = rest
    return _cut(value, _LONGEST_VALUE)


def _cut(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1]}…"

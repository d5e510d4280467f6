"""Keep tokens and passwords out of whatever is printed, saved or logged."""

import os
import re
from typing import Any

MASK = "***"

_SECRET_NAME = r"(?:token|password|passwd|secret|key|signature|sig)"
_URI_CREDENTIALS = re.compile(r"(?<=://)[^\s/]+(?=@)")
_URI_PASSWORD = re.compile(r"(?<=://)[^\s/:@]*:\S+(?=@)")
_QUERY_SECRET = re.compile(rf"([?&;](?:\w+[_-])*{_SECRET_NAME}=)[^\s&;'\"]+", re.IGNORECASE)
_VARIABLE = re.compile(rf"(?:.*_)?{_SECRET_NAME}", re.IGNORECASE)
# A shorter value would also match ordinary words.
_SHORTEST_SECRET = 8


def redact(value: Any) -> Any:
    """Mask credentials in URIs and the values of secret variables, in strings nested in any way."""
    if isinstance(value, dict):
        return {key: redact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(redact, value))
    if not isinstance(value, str):
        return value
    for secret in _secret_values():
        value = value.replace(secret, MASK)
    value = _URI_CREDENTIALS.sub(MASK, _URI_PASSWORD.sub(MASK, value))
    return _QUERY_SECRET.sub(rf"\1{MASK}", value)


def _secret_values() -> list[str]:
    return [
        value
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_SECRET and _VARIABLE.fullmatch(name)
    ]

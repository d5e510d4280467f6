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
    secrets = [os.environ[name] for name in os.environ if _VARIABLE.fullmatch(name)]
    return _masked(value, [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET])


def _masked(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, secrets) for item in value)
    if not isinstance(value, str):
        return value
    for secret in secrets:
        value = value.replace(secret, MASK)
    value = _URI_CREDENTIALS.sub(MASK, _URI_PASSWORD.sub(MASK, value))
    return _QUERY_SECRET.sub(rf"\1{MASK}", value)

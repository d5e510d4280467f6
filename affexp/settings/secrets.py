"""Keep tokens and passwords out of whatever is printed, saved or logged, and mask nothing else."""

import os
import re
from functools import cache
from typing import Any

from affexp.settings.presets import CONF
from affexp.settings.schema import Settings

MASK = "***"

_WORD = r"(?:token|password|passwd|pass|secret|credentials?|auth|pat|apikey|key|signature|sig)"
# A path keeps one slash of an address's two, and Hydra escapes the colons.
_SCHEME = r"([A-Za-z][\w+]+\\?:/{1,2})"
_USER = re.compile(r"(?<=://)[^\s/]+(?=@)")
# A password may hold a slash or an @. Digits and a slash are a port.
_PASSWORD = re.compile(rf"\b{_SCHEME}(?:[^\s/:]*:(?!\d+/)(?:(?!:/)\S)+|(?<=ps:/)[^\s/]+)(?=@)")
_QUERY = re.compile(rf"([?&;](?:\w+[_-])*{_WORD}=)[^\s&;'\"]+", re.IGNORECASE)
_ENV_SET = re.compile(r"(\benv_set(?:\.\w+)?=)(?:\{[^}]*\}|'[^']*'|\"[^\"]*\"|[^\s'\"]+)")
_ENTRY = re.compile(r"""([{,]\s*\w+\s*:\s*)(?:'[^']*'|"[^"]*"|[^,}]*)""")
_ASSIGNMENT = re.compile(rf"(?<![a-z])({_WORD}[=:] ?)[^\s,\]}}]+", re.IGNORECASE)

_VARIABLE = re.compile(rf"(?:.*_)?{_WORD}|PGPASSWORD", re.IGNORECASE)
_CREDENTIAL_KEY = re.compile(r"(?:API|ACCESS|SECRET|PRIVATE|AUTH)_?KEY$")
_LOOKUP_KEY = re.compile(r"(?:CACHE|SORT|PRIMARY|FOREIGN|PARTITION|GROUP|PUBLIC)_KEY$")
# A shorter value would also match ordinary words.
_SHORTEST_SECRET = 8


def redact(value: Any) -> Any:
    """Mask credentials in URIs and the values of secret variables, in strings nested in any way."""
    secrets = [os.environ[name] for name in os.environ if _is_secret_variable(name)]
    return _masked(value, sorted(secrets, key=len, reverse=True))


def redact_argument(argument: str) -> str:
    """A command-line argument as it may be recorded. Hydra's own keys can carry any credential."""
    if argument.lstrip("+~").startswith("hydra."):
        key, equals, value = argument.partition("=")
        if key.endswith(".env_set"):
            return key + equals + _ENTRY.sub(rf"\1{MASK}", value)
        if ".env_set." in key:
            return key + equals + MASK
        argument = _ASSIGNMENT.sub(rf"\1{MASK}", argument)
    return redact(argument)


def names_a_secret(name: str) -> bool:
    """Whether a variable is named like a credential, such as HF_TOKEN but not CACHE_KEY."""
    return bool(_VARIABLE.fullmatch(name)) and not _LOOKUP_KEY.search(name.upper())


def _is_secret_variable(name: str) -> bool:
    if not names_a_secret(name) or len(value := os.environ[name]) < _SHORTEST_SECRET:
        return False
    # Any other KEY is a credential only if it is more than a word or two.
    is_any_key = name.upper().endswith("KEY") and not _CREDENTIAL_KEY.search(name.upper())
    if is_any_key and re.fullmatch(r"[a-z]+(?:[_ ][a-z]+)?", value):
        return False
    return value not in _own_words()


@cache
def _own_words() -> str:
    """affexp's keys, presets and allowed values, which are public whatever variable holds one."""
    presets = (f"{path.stem} {path.read_text(encoding='utf-8')}" for path in CONF.rglob("*.yaml"))
    return " ".join([str(Settings.model_json_schema()), *presets])


def _masked(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, secrets) for item in value)
    if not isinstance(value, str):
        return value
    for secret in secrets:
        value = value.replace(secret, MASK)
    for pattern in (_PASSWORD, _QUERY, _ENV_SET):
        value = pattern.sub(rf"\1{MASK}", value)
    return _USER.sub(MASK, value)

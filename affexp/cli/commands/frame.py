"""The frame of the small commands that take `key=value` arguments."""

import sys
from collections.abc import Callable, Sequence

from affexp.cli.exits import exit_code
from affexp.errors import AffexpError


def run_command(
    usage: str, action: Callable[..., None], required: Sequence[str], optional: Sequence[str] = ()
) -> None:
    """Call `action` with the arguments as strings. The user's mistakes end without a traceback."""
    arguments = sys.argv[1:]

    def command() -> None:
        if {"-h", "--help"} & set(arguments):
            print(usage.strip())
        else:
            action(**_parse(arguments, required, optional))

    if code := exit_code(command):
        sys.exit(code)


def truth(name: str, value: str) -> bool:
    """The value of an argument that is true or false."""
    if value.lower() not in ("true", "false"):
        raise AffexpError(f"{name}={value} should be true or false.")
    return value.lower() == "true"


def _parse(
    arguments: Sequence[str], required: Sequence[str], optional: Sequence[str]
) -> dict[str, str]:
    values = {}
    for argument in arguments:
        key, _, value = argument.partition("=")
        if key not in (*required, *optional) or not value:
            keys = ", ".join(f"{key}=…" for key in (*required, *optional))
            raise AffexpError(f"Cannot use the argument {argument!r}. The arguments are {keys}.")
        values[key] = value
    if missing := [key for key in required if key not in values]:
        raise AffexpError(f"{missing[0]}=… is missing. See --help.")
    return values

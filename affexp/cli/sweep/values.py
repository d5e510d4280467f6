"""Overrides as people type them, rewritten so that Hydra reads what was meant.

Hydra's grammar knows only ASCII, and takes `1_000` or `1.10` for a number even where a path is
wanted. So a value is split as Hydra would split it, and each piece of text is quoted if need be.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from pydantic import BaseModel

from affexp.errors import AffexpError
from affexp.settings import Settings

FIELDS = {
    f"{section}.{key}": field.annotation
    for section, outer in Settings.model_fields.items()
    if isinstance(outer.annotation, type) and issubclass(outer.annotation, BaseModel)
    for key, field in outer.annotation.model_fields.items()
}
_TYPES: dict[str, Any] = FIELDS | {"hydra.job.env_set": dict[str, str]}
# Texts that are taken whole, with their commas.
_WHOLE = re.compile(r"prompt\.template|hydra\.(run\.dir|sweep\.(sub)?dir|job\.(name|env_set\..+))")
_CALL = re.compile(r"\s*(choice|range|glob|interval|sort|shuffle|tag|int|float|str|bool)\s*\(")
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ESCAPE = re.compile(r"\\([\\()\[\]{}:=, \t])")
_UNREADABLE = object()


def forgiving(override: str) -> str:
    """The override as Hydra needs it: with `++` for a mapping's entry, and quotes around text."""
    typed, equals, value = override.partition("=")
    key = typed.lstrip("+~")
    mapping = next((name for name in _TYPES if f"{key}.".startswith(f"{name}.")), "")
    is_mapping = get_origin(_TYPES.get(mapping)) is dict
    if is_mapping and typed == key:
        typed = f"++{key}"
    if not value:
        return f"{typed}{equals}"
    if _WHOLE.fullmatch(key):
        # Hydra would strip a template's outer spaces and take its backslashes for escapes.
        may_stay = key != "prompt.template" and isinstance(_parsed(value), str)
        has_quotes = value[0] in "'\"" and _parsed(value) is not _UNREADABLE
        return f"{typed}={value if may_stay or has_quotes else quoted(value)}"
    # Hydra's choice() would drop the quotes.
    if (choice := re.fullmatch(r"choice\((.*)\)", value)) and len(_split(choice[1])) > 1:
        value = choice[1]
    kind = get_args(_TYPES[mapping])[1] if is_mapping and key != mapping else _TYPES.get(key)
    return f"{typed}={_elements(value, key, kind)}"


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def literal(folder: Path) -> str:
    """The path, escaped so that OmegaConf resolves nothing in it."""
    return str(folder).replace("${", r"\${")


def shown(value: str) -> str:
    """A value in Hydra's grammar as a person reads it: a text has no quotes or escapes."""
    parsed = _parsed(value)
    return parsed if isinstance(parsed, str) else value


def _elements(text: str, key: str, kind: Any) -> str:
    """Values with commas between them, for a key of the type `kind` (None if unknown)."""
    first, *others = _split(text)
    pieces = [first, *(other.lstrip() for other in others)]
    return ",".join(_element(piece, key, kind) for piece in pieces)


def _element(text: str, key: str, kind: Any) -> str:
    bare, types = text.strip(), set(_types_in(kind))
    if not bare or _QUOTED.fullmatch(bare):
        return text
    # Brackets and braces are plain text for a key that holds one text.
    if str not in types or types & {tuple, dict}:
        if bare[0] + bare[-1] == "[]":
            return f"[{_elements(bare[1:-1], key, str if str in types else kind)}]"
        if bare[0] + bare[-1] == "{}":
            values, entries = str if str in types else None, _split(bare[1:-1], in_mapping=True)
            return "{" + ",".join(_entry(entry, key, values) for entry in entries) + "}"
        if bare[0] in "[{" and not {"]", "}"} & set(bare):
            return text
    if _CALL.match(bare) and bare.endswith(")"):
        return text
    parsed = _parsed(text)
    is_misread = str in types and not isinstance(parsed, str | None)
    return quoted(_ESCAPE.sub(r"\1", text)) if parsed is _UNREADABLE or is_misread else text


def _entry(text: str, key: str, kind: Any) -> str:
    """One `name:value` of a mapping. Hydra's grammar has no quotes for the name."""
    found = re.fullmatch(r"((?:\\.|[^:\\])*):\s*(.*)", text, re.DOTALL)
    if not found:
        return text
    name, parsed = found[1].strip(), _parsed(found[1])
    if kind and (
        isinstance(parsed, bool) or (isinstance(parsed, int | float) and str(parsed) != name)
    ):
        raise AffexpError(
            f"Hydra would read the name {name} in {key} as {parsed}. Put the mapping in a preset "
            "of your own, with the name in quotes, and pass --config-dir."
        )
    return f"{found[1]}:{_element(found[2], key, kind)}"


def _split(text: str, in_mapping: bool = False) -> list[str]:
    """The pieces between the commas that no quote, bracket, call or backslash protects."""
    pieces, start, place = [], 0, 0
    closers: list[str] = []
    while place < len(text):
        character, before = text[place], text[start:place].rstrip()
        # An apostrophe within a text opens no quotation.
        may_quote = not before or ((closers or in_mapping) and before[-1] in "[(,:")
        if may_quote and (quotation := _QUOTED.match(text, place)):
            place = quotation.end()
            continue
        if character == "\\":
            place += 1
        elif closers and character == closers[-1]:
            closers.pop()
        elif character in "[{" or (character == "(" and _CALL.match(text, start)):
            closers.append({"[": "]", "{": "}", "(": ")"}[character])
        elif character == "," and not closers:
            pieces.append(text[start:place])
            start = place + 1
        place += 1
    # A bracket that is never closed protects nothing.
    first, comma, rest = text[start:].partition(",")
    return [*pieces, first, *_split(rest)] if closers and comma else [*pieces, text[start:]]


def _types_in(kind: Any) -> Iterator[Any]:
    yield get_origin(kind) or kind
    for inner in get_args(kind):
        yield from _types_in(inner)


def _parsed(value: str) -> Any:
    """What Hydra makes of a value."""
    try:
        return OverridesParser.create().parse_overrides([f"key={value}"])[0].value()
    except HydraException:
        return _UNREADABLE

"""What a chat template puts before a user's message, and between it and the final answer.

Templates are rendered here as transformers renders them, for two reasons: it gives them today's
date, and the readings' key needs the result without the seconds that importing it takes.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from affexp.errors import AffexpError

_MESSAGE, _ANSWER = "\ue000message\ue000", "\ue000answer\ue000"
# Today's date would change the readings from day to day. Llama 3.1 prints this one.
_DATE = datetime(2024, 7, 26)
_THINKING = r"[\w:]*(?:think|thought|reason)\w*"
_OPEN_BLOCK = re.compile(rf"([<\[])({_THINKING}[>\]])(\s*)\Z", re.IGNORECASE)
_EMPTY_BLOCK = re.compile(rf"\s*[<\[]({_THINKING}[>\]])\s*[<\[]/\1\s*", re.IGNORECASE)
# A template is a program, and can fail as one.
_FAILURES = (TemplateError, TypeError, ValueError, LookupError, ArithmeticError, RecursionError)

Turns = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Frame:
    """The text around a user's message.

    `closing` ends with the template's generation prompt, and `lead` goes on from there to where
    the final answer starts. `takes_parts` marks a template that wants a list of content parts.
    """

    opening: str = ""
    closing: str = ""
    lead: str = ""
    takes_parts: bool = False


def default_template(templates: Any) -> str | None:
    """The template for a plain chat, where a tokenizer may have several with names."""
    if isinstance(templates, list):
        templates = {one["name"]: one["template"] for one in templates}
    return templates.get("default") if isinstance(templates, dict) else templates


def chat_frame(template: str, special_tokens: Mapping[str, Any]) -> Frame:
    """The frame of a Jinja chat template, with thinking off and a fixed date.

    Args:
        template: The template's source.
        special_tokens: The variables that it may print, such as `bos_token`.

    Example:
        chat_frame(tokenizer.chat_template, tokenizer.special_tokens_map).opening
    """
    cause = "it does not show a user's message exactly once"
    for takes_parts in (False, True):
        try:
            asking = _render(template, special_tokens, takes_parts, [("user", _MESSAGE)], asks=True)
        except _FAILURES as error:
            cause = str(error)
            continue
        if asking.count(_MESSAGE) == 1:
            opening, closing = asking.split(_MESSAGE)
            lead = _lead(closing, _before_answer(template, special_tokens, takes_parts))
            return Frame(opening, closing, lead, takes_parts)
    raise AffexpError(
        f"The model's chat template cannot be used: {cause}. Set prompt.chat=false and "
        "steering.chat=false to do without it."
    )


def render_chat(template: str, special_tokens: Mapping[str, Any], turns: Turns) -> str:
    """A finished chat of (role, text) turns. Raises TemplateError if the template refuses it."""
    takes_parts = chat_frame(template, special_tokens).takes_parts
    try:
        return _render(template, special_tokens, takes_parts, turns)
    except _FAILURES as error:
        raise TemplateError(str(error)) from None


def _before_answer(template: str, special_tokens: Mapping[str, Any], takes_parts: bool) -> str:
    """What stands between a message and its finished answer, if the template can show one."""
    turns = [("user", _MESSAGE), ("assistant", _ANSWER)]
    try:
        whole = _render(template, special_tokens, takes_parts, turns)
    except _FAILURES:
        return ""
    return whole.partition(_MESSAGE)[2].rpartition(_ANSWER)[0]


def _lead(closing: str, before_answer: str) -> str:
    """What a generation prompt lacks: the end of a thinking block, or the answer's channel."""
    # A space belongs to the answer's first token.
    more = before_answer[len(closing) :].rstrip(" ") if before_answer.startswith(closing) else ""
    # A model that is not asked to think needs no empty block.
    if more and not _EMPTY_BLOCK.fullmatch(more):
        return more
    if opened := _OPEN_BLOCK.search(closing):
        bracket, name, gap = opened.groups()
        return f"{gap}{bracket}/{name}{gap}{gap}"
    return ""


def _render(
    template: str,
    special_tokens: Mapping[str, Any],
    takes_parts: bool,
    turns: Turns,
    asks: bool = False,
) -> str:
    messages = [
        {"role": role, "content": [{"type": "text", "text": text}] if takes_parts else text}
        for role, text in turns
    ]
    return _compile(template).render(
        special_tokens,
        messages=messages,
        tools=None,
        documents=None,
        add_generation_prompt=asks,
        enable_thinking=False,
    )


@lru_cache(maxsize=8)
def _compile(template: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
    )
    sandbox.filters["tojson"] = _to_json
    sandbox.globals |= {
        "raise_exception": _fail,
        "strftime_now": lambda pattern: _DATE.strftime(pattern),
        # A stranger's template gets functions, and never the classes themselves.
        "dict": lambda *pairs, **values: dict(*pairs, **values),
        "namespace": lambda *pairs, **values: _PublicNamespace(dict(*pairs, **values)),
    }
    return sandbox.from_string(template)


class _Generation(Extension):
    """The `generation` tag, which marks a reply for training and prints nothing itself."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


class _PublicNamespace(Namespace):
    """A namespace that cannot pose as another object by holding Python's special names."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__()
        for name, value in values.items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            _fail(f"it sets the private name {name}")
        super().__setitem__(name, value)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _fail(message: str) -> NoReturn:
    raise TemplateError(message)

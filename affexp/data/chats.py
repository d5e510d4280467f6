"""Chat transcripts, as lists of messages with a `role` and a `content`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from affexp.data.cells import cell_text
from affexp.data.files import Paths, find_files
from affexp.data.tables import JSON_SUFFIXES, read_table
from affexp.data.texts import text_problem
from affexp.data.unlabelled import read_texts
from affexp.errors import AffexpError

_EXAMPLE = '[{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]'


class Message(NamedTuple):
    role: str
    content: str


Chat = tuple[Message, ...]


def as_text_or_chat(given: Any, place: str) -> str | Chat:
    """A text as a corpus would hold it, or the chat in a list of messages. `place` names it."""
    if isinstance(given, str):
        return _text(given, place)
    if not isinstance(given, list | tuple) or not given:
        raise AffexpError(f"{place} must be one text, or a list of messages such as {_EXAMPLE}.")
    messages = []
    for number, one in enumerate(given, 1):
        where = f"{place}, message {number}"
        if not isinstance(one, Mapping) or not isinstance(one.get("role"), str):
            raise AffexpError(f"{where} needs a role and a content, as in {_EXAMPLE}.")
        # A role is part of the template, where a control token would count as one.
        if not one["role"].isidentifier():
            raise AffexpError(f"{where} has the role {one['role']!r}. Use one word, such as user.")
        messages.append(Message(one["role"], _text(one.get("content"), where)))
    return tuple(messages)


def read_texts_or_chats(
    path: Paths, text_column: str | None
) -> tuple[dict[str, str | Chat], list[str]]:
    """The texts and chats in these files, each under the name of its place, and any notices."""
    found: dict[str, str | Chat] = {}
    notices: list[str] = []
    files = find_files("input", path)
    for file in files:
        name = str(file.path) if len(files) > 1 else file.path.name
        may_nest = file.path.suffix.lower() in JSON_SUFFIXES and not text_column
        table = read_table(file, []) if may_nest else None
        if table and "messages" in table.header:
            chats = table.column(table.header.index("messages"))
            for number, chat in zip(table.numbers, chats, strict=True):
                place = f"{name}, {table.unit} {number}"
                found[place] = as_text_or_chat(chat, place)
        elif table and {"role", "content"} <= set(table.header):
            roles, contents = (table.column(table.header.index(key)) for key in Message._fields)
            chat = [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]
            found[name] = as_text_or_chat(chat, name)
        else:
            texts = read_texts(str(file.path), text_column)
            rows = zip(texts.rows, texts.texts, strict=True)
            found |= {f"{name}, row {row}": text for row, text in rows}
            notices += texts.notices
    return found, notices


def _text(cell: Any, place: str) -> str:
    if not isinstance(cell, str):
        raise AffexpError(f"{place}: the content is not a string. Give it as one text.")
    text = cell_text(cell)
    if problem := text_problem(cell, text) or ("" if text else "is empty. Leave it out"):
        raise AffexpError(f"{place}: the text {problem}.")
    return text

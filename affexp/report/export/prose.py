"""Sentences with code, citations and numbers in them, as Markdown and as LaTeX.

A sentence is a string in which control characters mark those parts. Everything that is not a
citation's key is escaped when it is written out.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from affexp.report.export.latex import escaped, one_line, typed
from affexp.report.sweep.conditions import listed

_CODE, _CITE, _OWN, _NUMBER, _END = "\x01\x02\x03\x04\x05"
_PART = re.compile(f"([{_CODE}-{_NUMBER}])(.*?){_END}")
_NUMBERS = re.compile(f"{_NUMBER}(.*?){_END}")
_NEEDED = "[citation needed]"
_MOST_LISTED = 4


def code(text: object) -> str:
    """A user's own text or name, to be shown as it was typed."""
    return f"{_CODE}{one_line(str(text))}{_END}"


def cite(key: str) -> str:
    """A citation of an entry of references.bib."""
    return f"{_CITE}{key}{_END}"


def own_citation(what: str) -> str:
    """A visible gap for a citation that only the user can give."""
    return f"{_OWN}{one_line(what)}{_END}"


def number(value: float) -> str:
    """A number, in which the sentences of a sweep's jobs may differ and still be `merged`."""
    return f"{_NUMBER}{value:.10g}{_END}"


def cited(sentences: Iterable[str]) -> tuple[list[str], list[str]]:
    """The keys that the sentences cite, and what they need the user's own citations for."""
    parts = dict.fromkeys(_PART.findall("".join(sentences)))
    keys, own = ([text for mark, text in parts if mark == wanted] for wanted in (_CITE, _OWN))
    return keys, own


def wording(sentence: str) -> str:
    """The sentence without its `number`s."""
    return _NUMBERS.sub(_NUMBER + _END, sentence)


def merged(sentences: Sequence[str]) -> str:
    """One sentence for several of the same `wording`, with each number's values or range."""
    columns = zip(*map(_NUMBERS.findall, sentences), strict=True)
    return _NUMBERS.sub(lambda _: f"{_NUMBER}{' '.join(next(columns))}{_END}", sentences[0])


def as_markdown(sentences: Iterable[str]) -> str:
    """A paragraph with a sentence on each line, and citations as Pandoc reads them."""

    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>$@~^&]", r"\\\g<0>", text)

    def span(text: str) -> str:
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"

    forms = {_CODE: span, _CITE: "[@{}]".format, _OWN: lambda _: f"**{_NEEDED}**"}
    return _written(sentences, plain, forms)


def as_latex(sentences: Iterable[str]) -> str:
    """A paragraph with a sentence on each line. It compiles with natbib and without."""

    def plain(text: str) -> str:
        return " " * text.startswith(" ") + escaped(text) + " " * bool(re.search(r"\S $", text))

    forms = {
        _CODE: typed,
        _CITE: lambda key: rf"\citep{{{key}}}",
        _OWN: lambda _: rf"\textbf{{{_NEEDED}}}",
    }
    # Names in typewriter type are not hyphenated, and would run into the margin.
    opening = "\\providecommand{\\citep}{\\cite}\n\\begin{sloppypar}\n"
    return f"{opening}{_written(sentences, plain, forms)}\\end{{sloppypar}}\n"


def _written(
    sentences: Iterable[str], plain: Callable[[str], str], forms: dict[str, Callable[[str], str]]
) -> str:
    every = {"": plain, _NUMBER: _values, **forms}
    lines = []
    for sentence in sentences:
        first, *rest = _PART.split(sentence)
        parts = [("", first)]
        for mark, text, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            parts += [(mark, text), ("", after)]
        lines.append("".join(every[mark](text) for mark, text in parts) + "\n")
    return "".join(lines)


def _values(text: str) -> str:
    values = [f"{value:,.10g}" for value in sorted({float(one) for one in text.split()})]
    if len(values) > _MOST_LISTED:
        return f"between {values[0]} and {values[-1]}"
    return listed(values, "or")

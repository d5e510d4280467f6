"""A table as LaTeX floats that fit the page, with no package but booktabs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from affexp.report.export.latex import escaped, numbers

# In characters of about half an em: a column of a two-column page, the text of a narrow
# one-column page, the space between two columns, and the least that a column of text is given.
_COLUMN, _PAGE, _GAP, _NARROWEST = 47, 73, 2, 12
# The lines that a float may have with its caption, and the floats that LaTeX may hold back.
_LINES, _FLOATS = 51, 10
_UNLIMITED, _SPACE = 10**6, "\\addlinespace "

# A row's cells, in which "\n" starts a line; or the heading of the rows that follow.
Row = Sequence[str] | str


@dataclass(frozen=True)
class Table:
    """Plain text to be set as a table.

    `kinds` has a letter for each column: `l` for any text, `n` for affexp's own words about
    numbers, and `r` for numbers, which are never wrapped.
    """

    caption: str
    header: Sequence[str]
    kinds: str
    rows: Sequence[Row]

    def widths(self, room: int) -> np.ndarray:
        """Each column's characters. Text is wrapped, the widest first, until the table fits."""
        cells = [row for row in self.rows if not isinstance(row, str)]
        body = np.array([max(map(_longest, column)) for column in zip(*cells, strict=True)])
        widths = np.maximum(body, list(map(_longest, self.header))) + 1
        least = np.maximum(np.where(np.array(list(self.kinds)) == "r", body + 1, 0), _NARROWEST)
        widths = np.minimum(widths, np.maximum(least, 2 * _PAGE))
        while widths.sum() + _GAP * (len(widths) - 1) > room and (widths > least).any():
            widths[np.argmax(widths * (widths > least))] -= 1
        return widths


def floats(name: str, parts: Sequence[Table], wide: bool = False) -> str:
    """One table, continued in a further float for each part and wherever a page is full.

    Args:
        name: The first float's label is `tab:NAME`, the next one's `tab:NAME-2`, and so on.
        parts: At least one of them has a row.
        wide: Whether they span both columns of a two-column page.
    """
    pages = [(part.caption, page) for part in parts if part.rows for page in _pages(part, wide)]
    kind, written = "table*" if wide else "table", []
    for number, (caption, tabular) in enumerate(pages, 1):
        label = f"tab:{name}" + (f"-{number}" if number > 1 else "")
        shown = caption if number == 1 else f"{caption.partition('. ')[0].rstrip('.')}, continued."
        written += [
            rf"\begin{{{kind}}}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{0.5em}",
            rf"\caption{{{escaped(shown)}}}",
            rf"\label{{{label}}}\smallskip",
            *tabular,
            rf"\end{{{kind}}}",
            r"\clearpage" if number % _FLOATS == 0 else "",
        ]
    return "\n".join(written)


def _pages(table: Table, wide: bool) -> Iterator[list[str]]:
    """The lines of each float's tabular."""
    widths = table.widths(_PAGE if wide else _COLUMN)
    total, wanted = widths.sum() + _GAP * (len(widths) - 1), table.widths(_UNLIMITED) - widths
    # The columns that had to be wrapped share the room that the real page has to spare.
    most = _em(wanted.sum())
    spare = rf"\edef\spare{{\the\dimexpr\linewidth-{_em(total)}-1pt}}"
    spare += rf"\ifdim\spare>{most}\def\spare{{{most}}}\fi"

    def column(width: int, share: int) -> str:
        more = rf"+\spare*{share}/{wanted.sum()}"
        return rf"p{{\dimexpr{_em(width)}{more}\relax}}" if share else f"p{{{_em(width)}}}"

    def line(row: Row, kinds: str) -> str:
        if isinstance(row, str):
            span = rf"\multicolumn{{{len(widths)}}}{{@{{}}{column(total, wanted.sum())}@{{}}}}"
            return rf"{_SPACE}{span}{{\raggedright\itshape {escaped(row)}}} \tabularnewline"
        return " & ".join(map(_cell, row, table.kinds, kinds)) + r" \tabularnewline"

    head = [rf"\begin{{tabular}}{{@{{}}{''.join(map(column, widths, wanted))}@{{}}}}", r"\toprule"]
    head = [spare, *head] if wanted.any() else head
    head += [line(table.header, "l" * len(widths)), r"\midrule"]
    stacked = any("\n" in "".join(row) for row in table.rows if not isinstance(row, str))
    above = max(map(_lines, table.header, widths)) + 1.5 * _lines(table.caption, total)
    for rows in _split(table.rows, widths, 0.5 * stacked, _LINES - above):
        body = [_SPACE * stacked + line(row, table.kinds) for row in rows]
        body[0] = body[0].removeprefix(_SPACE)
        yield [*head, *body, r"\bottomrule", r"\end{tabular}"]


def _em(characters: int) -> str:
    return f"{characters / 2:g}em"


def _cell(text: str, column: str, kind: str) -> str:
    lines = map(escaped if kind == "l" else numbers, text.split("\n"))
    side = r"\raggedleft" if column == "r" else r"\raggedright"
    # Without the empty space, LaTeX would not hyphenate a first word.
    return side + (r"\hspace{0pt}" if kind == "l" else " ") + r"\\ ".join(filter(None, lines))


def _split(rows: Sequence[Row], widths: np.ndarray, gap: float, room: float) -> Iterator[list[Row]]:
    """The rows, `gap` lines apart, for each float of `room` lines. It repeats their heading."""
    page: list[Row] = []
    heading: list[Row] = []
    used = 0.0
    for row in rows:
        is_heading = isinstance(row, str)
        if is_heading:
            lines = 0.5 + _lines(str(row), widths.sum())
        else:
            lines = gap + max(map(_lines, row, widths))
        if page and used + lines + 3 * is_heading > room and not isinstance(page[-1], str):
            yield page
            page, used = [] if is_heading else [*heading], 0
        page.append(row)
        used += lines
        heading = [row] if is_heading else heading
    yield page


def _lines(text: str, width: int) -> int:
    """Words seldom fill a line."""
    lengths = map(_length, text.split("\n"))
    return sum(1 if length < width else math.ceil(1.15 * length / width) for length in lengths)


def _longest(text: str) -> int:
    return max(map(_length, text.split("\n")))


def _length(line: str) -> int:
    """In half ems, as pdfLaTeX prints the line: wide letters, and code points of other scripts."""
    wide = sum(one.isupper() or one in "mw%±+" for one in line)
    return len(line) + (wide + 1) // 2 + 9 * escaped(line).count("U+") + 4 * line.count("e-")

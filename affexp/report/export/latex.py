"""Any text as LaTeX that prints it, with no package and in any font encoding."""

import re
import unicodedata

# Opens every file that uses it. A paper that can print other scripts may define it first.
_OTHER_SCRIPT = (
    r"\providecommand{\otherscript}[2]{\ifx\Umathchar\undefinedcommand#2\else#1\fi}" + "\n"
)
_SPELLED = {
    **{mark: "\\" + mark for mark in "{}$&#%_"},
    # After the end of a table's row, these would be read as its arguments.
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\texttt{\char34}",
    "²": r"\textsuperscript{2}",
    "’": "'",
    "‘": "{}`",
    "“": "``",
    "”": "''",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "…": r"\ldots{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "→": r"$\rightarrow$",
    "′": "$'$",
}
# The Latin letters that pdfLaTeX builds from its default fonts.
_LATIN = {chr(code) for code in range(0xC0, 0x180)} - set("ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ÷") | set("¡¿")
# Where a line may break in a long name, and where two marks must not merge into another.
_BREAKS = re.compile(r"(?<=[/_=,.-])(?=\w{2})|(?<=\S{12})(?=\S{4})")
_LIGATURES = re.compile(r"(?<=([-',]))(?=\1)")
_LONG_WORD = 17


def one_line(text: str) -> str:
    """The text with one space for each run of spaces, line breaks and control characters."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text).split())


def escaped(text: str) -> str:
    """LaTeX that prints the text. Under pdfLaTeX, another script appears as its code points.

    Example:
        escaped("50% of a_b") == r"50\\% of a\\_b"
    """
    return " ".join(map(_word, unicodedata.normalize("NFC", one_line(text)).split(" ")))


def typed(text: str) -> str:
    """As `escaped`, in typewriter type, which has braces and an underscore of its own."""
    own = re.sub(r"\\([{}_])", lambda mark: rf"\char{ord(mark[1])}{{}}", escaped(text))
    return rf"\texttt{{{own}}}"


def numbers(text: str) -> str:
    """As `escaped`, for affexp's own wording of numbers: with true minus signs and exponents."""
    text = re.sub(r"(?<![\w.])-(?=\d)", "−", text)
    return re.sub(r"(?<=\d)e\+?(-?)0*(\d+)\b", r"${}\\times10^{\1\2}$", escaped(text))


def tex_file(body: str) -> bytes:
    """The content of a file to `\\input`."""
    return ((_OTHER_SCRIPT if has_other_script(body) else "") + body.rstrip() + "\n").encode()


def has_other_script(latex: str) -> bool:
    return "\\otherscript{" in latex


def _word(word: str) -> str:
    if len(word) < _LONG_WORD:
        return _spelled(word)
    parts = []
    while found := _BREAKS.search(word, 1):
        parts.append(word[: found.start()])
        word = word[found.start() :]
    return r"\allowbreak{}".join(map(_spelled, (*parts, word)))


def _spelled(word: str) -> str:
    if all(map(_is_known, word)):
        return r"\mbox{}".join(map(_known, _LIGATURES.split(word)[::2]))
    codes = (_known(one) if _is_known(one) else f"{{[}}U+{ord(one):04X}{{]}}" for one in word)
    return r"\otherscript{" + _known(word) + "}{" + r"\allowbreak{}".join(codes) + "}"


def _is_known(character: str) -> bool:
    return character.isascii() or character in _SPELLED or character in _LATIN


def _known(text: str) -> str:
    return "".join(_SPELLED.get(character, character) for character in text)

"""A text file's characters."""

import math

from charset_normalizer import from_bytes

from affexp.data import limits
from affexp.data.cells import unix_lines
from affexp.data.files import File
from affexp.errors import AffexpError


def read_text(file: File) -> tuple[str, tuple[str, ...]]:
    """The text, with Unix line ends, and a notice if it was read as Windows-1252."""
    limits.check_bytes(str(file.path), file.size)
    data = file.path.read_bytes()
    # With one character to judge by, the byte-order mark and then valid UTF-8 decide. Judged by
    # how ordinary they look, short files and texts full of symbols are misread.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    text = str(match).rstrip("\0\x1a")
    is_windows = match is not None and match.encoding == "cp1252"
    # Windows-1252 accepts nearly any bytes, also those of damaged UTF-16 and of partial UTF-8.
    garbled = is_windows and ("\0" in text or not data.decode(errors="ignore").isascii())
    unmarked_utf16 = "\0" in text[:2]
    if match is None or garbled or unmarked_utf16:
        raise AffexpError(
            f"{file.path}, line {_first_invalid(data)[0]}: this is not UTF-8, Windows-1252, or "
            "UTF-16 with a byte-order mark. Save the file as UTF-8."
        )
    notices: tuple[str, ...] = ()
    if is_windows:
        line, place = _first_invalid(data)
        sample = text[max(place - 15, 0) : place + 15]
        notices = (
            f"{file.path.name} is not UTF-8 and was read as Windows-1252. If {sample!r} (line "
            f"{line}) looks wrong, save it as UTF-8.",
        )
    return unix_lines(text), notices


def _first_invalid(data: bytes) -> tuple[int, int]:
    """The line and the offset of the first byte that is not UTF-8, for messages."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1, error.start
    return 1, 0

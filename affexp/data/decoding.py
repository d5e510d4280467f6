"""A text file's characters."""

import json

from affexp.data import limits
from affexp.data.cells import unix_lines
from affexp.data.files import File
from affexp.errors import AffexpError


def read_text(file: File) -> tuple[str, tuple[str, ...]]:
    """The text, with Unix line ends, and a notice if its encoding had to be assumed."""
    limits.check_bytes(str(file.path), file.size)
    data = file.path.read_bytes()
    # This tells UTF-8, UTF-16 and UTF-32 apart, with or without a byte-order mark.
    encoding = json.detect_encoding(data)
    notices: tuple[str, ...] = ()
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        text = data.decode("cp1252", "replace")
        # A file that is partly UTF-8 is damaged or mixed, and Windows-1252 would garble it.
        if encoding != "utf-8" or "\ufffd" in text or not data.decode(errors="ignore").isascii():
            raise AffexpError(
                f"{file.path}, line {line}: this is not UTF-8, UTF-16 or Windows-1252 text. "
                "Save the file as UTF-8."
            ) from None
        sample = text[max(error.start - 15, 0) : error.start + 15]
        notices = (
            f"{file.path.name} is not UTF-8 and was read as Windows-1252. If {sample!r} (line "
            f"{line}) looks wrong, save it as UTF-8.",
        )
    return unix_lines(text.rstrip("\0\x1a")), notices

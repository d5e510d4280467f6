"""Text that fits the room it has."""

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

MAX_CHARACTERS = 22


def short(name: str, most: int = MAX_CHARACTERS) -> str:
    """One printable line. The middle is cut, since long names often differ only at the end."""
    line = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    half = most // 2
    return line if len(line) <= most else f"{line[:half]}…{line[1 - half :]}"


def text_width(text: str, size: float | None = None) -> float:
    """The width of the longest line in points, at this size or else the style's."""
    font = FontProperties(size=size)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, False)[0] for line in text.split("\n"))


def fitted(name: str, room: float, size: float | None = None) -> str:
    """The name on one line of at most `room` points, cut in the middle if need be."""
    line = short(name, 200)
    while len(line) > 4 and (width := text_width(line, size)) > room:
        line = short(name, max(4, min(len(line) - 1, int(len(line) * room / width))))
    return line


def wrapped(text: str, room: float, size: float | None = None) -> str:
    """The text in lines of at most `room` points. A word that is longer is cut in the middle."""
    if text_width(text, size) <= room:
        return text
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(fitted(word, room, size))
    return "\n".join(lines)

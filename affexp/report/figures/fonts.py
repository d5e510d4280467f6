"""The system's fonts for the characters that matplotlib's own font lacks."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import pandas as pd

# All but Latin letters, punctuation, arrows and operators, for which no font is looked up.
_OTHER_SCRIPTS = re.compile(r"[^\x00-\u024f\u2000-\u206f\u2190-\u22ff]")


def other_scripts(tables: Iterable[pd.DataFrame]) -> frozenset[str]:
    """The characters in these tables' cells that may need another font."""
    columns = (column for table in tables for _, column in table.items())
    cells = (cell for column in columns if column.dtype.kind == "O" for cell in column.unique())
    return frozenset(_OTHER_SCRIPTS.findall("".join(map(str, cells))))


@cache
def fonts_for(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """The font families that draw these characters, and the characters that no font has."""
    if not characters:
        return (), characters
    from matplotlib import font_manager

    own = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    missing = {one for one in characters if one.isprintable() and not own.get_char_index(ord(one))}
    # Not fontManager's list, which was made once and lacks the fonts installed since.
    covered = {path: _covered(path, missing) for path in missing and font_manager.findSystemFonts()}
    families = []
    while any(found & missing for found in covered.values()):
        # A PDF embeds TrueType outlines more reliably than those of an .otf file.
        path = min(covered, key=lambda one: (-len(covered[one] & missing), one[-3:] == "otf", one))
        font_manager.fontManager.addfont(path)
        families.append(font_manager.get_font(path).family_name)
        missing -= covered[path]
    return tuple(families), frozenset(missing)


def _covered(path: str, characters: set[str]) -> set[str]:
    """Those of the characters that a font file has outlines for."""
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError):
        if (font := FT2Font(path)).scalable and "lastresort" not in font.postscript_name.lower():
            return {one for one in characters if font.get_char_index(ord(one))}
    return set()

"""Which of a corpus's ratings is which, by the usual names of their columns."""

import re
from collections.abc import Collection

from affexp.data.cells import comparable, letters

_SHORT = {"valence": ("v", "val"), "arousal": ("a", "aro"), "dominance": ("d", "dom")}
_AXES = {
    written: axis
    for axis, short in _SHORT.items()
    for name in (axis, *short)
    for written in (name, f"{name}mean", f"mean{name}")
}


def find_rating(wanted: str, names: Collection[str]) -> str | None:
    """The rating of this name, or else the only one that means the same, as `v` means valence."""
    if comparable(wanted) in names:
        return comparable(wanted)
    alike = [name for name in names if _meaning(name) == _meaning(wanted)]
    return alike[0] if len(alike) == 1 else None


def _meaning(name: str) -> str:
    return _AXES.get(_plain(name), _plain(name))


def rating_title(name: str) -> str:
    """The name, with its meaning where it is short for one: "v (valence)"."""
    axis = _AXES.get(_plain(name), "")
    return name if axis in name else f"{name} ({axis})"


def _plain(name: str) -> str:
    """The name's letters, without a scale at its end such as "1-9"."""
    return letters(re.sub(r"\d+ ?(-|to) ?\d+$", "", name))

"""Where a run's input files lay, and where they lie now."""

import glob
import os
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from affexp.files import user_path
from affexp.report.naming import NORMS_SETS, model_name

ANEW_VARIABLE = "AFFEXP_ANEW"

_CORPUS_KEYS = ("path", "label_names")
# The keys whose value may be a path. Some may be an id on the hub instead.
_KEYS = {
    "dataset": _CORPUS_KEYS,
    "transfer": _CORPUS_KEYS,
    "norms": NORMS_SETS,
    "vectors": ("neutral",),
    "steering": ("scorer",),
    "model": ("name",),
}


def input_places(settings: Mapping[str, Any]) -> dict[str, str]:
    """What a run's provenance must add to its settings for its inputs to be found again.

    The working folder may be private, so it is given only where an input depends on it.
    """
    places = {}
    if not settings["norms"]["anew"] and (anew := os.environ.get(ANEW_VARIABLE)):
        places["anew_path"] = str(user_path(anew).absolute())
    if any(
        not user_path(name).is_absolute() and _exists(Path(), name) for name in _names(settings)
    ):
        places["working_folder"] = str(Path.cwd())
    return places


def locate_inputs(
    settings: Mapping[str, Any], folders: Iterable[Path]
) -> tuple[Path, dict[str, Any]]:
    """The first of the folders that holds the most inputs, and the settings for working in it.

    An absolute path that leads nowhere is looked for in the folder, by its last parts.
    """
    names = _names(settings)
    folder = max(
        filter(Path.is_dir, folders),
        key=lambda one: sum(_exists(one, _moved(one, name)) for name in names),
    )
    located = deepcopy(dict(settings))
    for section, key, value in _values(settings):
        is_one = isinstance(value, str)
        moved = [_moved(folder, name) for name in ([value] if is_one else value)]
        located[section][key] = moved[0] if is_one else moved
    return folder, located


def own_steps(settings: Mapping[str, Any]) -> list[str]:
    """The dotted paths of the user's own analyses."""
    return [step for step in settings["analysis"]["steps"] if "." in step]


def _values(settings: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    return [
        (section, key, value)
        for section, keys in _KEYS.items()
        for key in keys
        if (value := settings.get(section, {}).get(key))
        and (section != "model" or model_name(settings))
        and (key != "label_names" or isinstance(value, str))
    ]


def _names(settings: Mapping[str, Any]) -> list[str]:
    """Every path or pattern that the settings may name, and the modules of own analyses."""
    values = ([value] if isinstance(value, str) else value for *_, value in _values(settings))
    modules = [step.rpartition(".")[0].replace(".", "/") + ".py" for step in own_steps(settings)]
    return [*(name for value in values for name in value), *modules]


def _moved(folder: Path, name: str) -> str:
    path = user_path(name)
    if not path.is_absolute() or _exists(folder, name):
        return name
    ends = (str(Path(*path.parts[start:])) for start in range(1, len(path.parts)))
    # A bare pattern would match whatever files the folder happens to hold.
    ends = (end for end in ends if not end.startswith("*"))
    return next((end for end in ends if _exists(folder, end)), name)


def _exists(folder: Path, name: str) -> bool:
    matches = glob.iglob(str(user_path(name)), root_dir=folder)  # noqa: PTH207
    return os.path.exists(folder / user_path(name)) or any(matches)  # noqa: PTH110 (Path may raise)

"""Find a preset by its group and name, in the user's folders and then in conf/."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from affexp.errors import AffexpError
from affexp.files import user_path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ inside the package, a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@dataclass(frozen=True)
class Presets:
    """The presets in some folders that are laid out like conf/. An earlier folder's wins."""

    folders: tuple[Path, ...] = (CONF,)

    @classmethod
    def including(cls, own: str | os.PathLike[str] | None) -> "Presets":
        """The built-in presets, after those of the user's folder if there is one."""
        if own is None:
            return cls()
        folder = user_path(own).resolve()
        if not folder.is_dir():
            raise AffexpError(f"The config directory {own} is not a folder.")
        return cls((folder, CONF))

    def names(self, group: str) -> list[str]:
        """The names of a group's presets, sorted."""
        return sorted(self._files(group))

    def changes(self, group: str, name: str) -> dict[str, Any]:
        """The keys that a preset changes, by section.

        A model that is no preset is a hub id or a folder.
        """
        if path := self._files(group).get(name):
            return _read(path, group)
        if group == "model":
            return {group: {"name": name}}
        options = ", ".join(self.names(group)) or "a mapping of keys"
        raise AffexpError(f"There is no {group} preset {name!r}. Use {options}.")

    def _files(self, group: str) -> dict[str, Path]:
        return {
            path.relative_to(folder / group).with_suffix("").as_posix(): path
            for folder in reversed(self.folders)
            for path in (folder / group).rglob("*.yaml")
        }


def _read(path: Path, group: str) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8")
        values = yaml.safe_load(text) or {}
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise AffexpError(f"Cannot read the preset {path}: {error}") from None
    # Taken literally, what only Hydra understands would mean other settings than it does there.
    if not isinstance(values, dict) or "defaults" in values or "${" in str(values):
        raise AffexpError(
            f"The preset {path} must hold plain keys and values to be used in "
            "analysis.match_models or from Python. Write out its defaults list and every ${…}."
        )
    return values if text.startswith("# @package _global_") else {group: values}

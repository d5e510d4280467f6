"""Settings from plain values, with errors that name the key."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from affexp.errors import AffexpError
from affexp.settings.schema import Settings

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ inside the package, a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

Choice = str | os.PathLike[str] | Mapping[str, Any]


def validate(config: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        raise AffexpError(_explain(error)) from None


def make_settings(seed: int = 0, cache: bool = True, **sections: Choice) -> Settings:
    """The defaults of conf/ with each section changed, without Hydra.

    A section is the name of a preset, as in `protocol="paper"`, or a mapping of its keys, which
    may start from one: `protocol={"preset": "paper", "pooling": "last"}`. A model that is not a
    preset is taken as a hub id or a folder.
    """
    config = yaml.safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))
    presets = {
        group: name
        for entry in config.pop("defaults")
        if isinstance(entry, dict)
        for group, name in entry.items()
    }
    if unknown := sections.keys() - Settings.model_fields.keys():
        raise AffexpError(
            f"Unknown setting {', '.join(sorted(unknown))}. "
            f"Use {', '.join(Settings.model_fields)}, as in analysis={{'distance': 'cosine'}}."
        )
    values: dict[str, Any] = {"seed": seed, "cache": cache}
    for group in Settings.model_fields.keys() - values.keys():
        choice = sections.get(group, {})
        changes = dict(choice) if isinstance(choice, Mapping) else {"preset": os.fspath(choice)}
        preset = changes.pop("preset", presets.get(group))
        values[group] = config[group] | (_preset(group, preset) if preset else {}) | changes
    return validate(json.loads(json.dumps(values, default=_plain)))


def _plain(value: Any) -> Any:
    """Paths, ranges and NumPy values, as a notebook passes them."""
    if isinstance(value, range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _preset(group: str, name: str) -> dict[str, Any]:
    files = {path.stem: path for path in (CONF / group).glob("*.yaml")}
    if name in files:
        return yaml.safe_load(files[name].read_text(encoding="utf-8"))
    if group == "model":
        return {"name": name}
    options = ", ".join(sorted(files)) or "a mapping of keys"
    raise AffexpError(f"There is no {group} preset {name!r}. Use {options}.")


def _explain(error: ValidationError) -> str:
    """One line per key. A key of several types fails once for each, so these are joined."""
    reasons: dict[str, list[str]] = defaultdict(list)
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"][:2]))
        reason = problem["msg"].removeprefix("Input ").removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            reason = "is not a known key"
        elif not isinstance(problem["input"], dict):
            key = f"{key}={problem['input']!r}"
        else:
            key = ""
        reasons[key].append(reason.replace("valid tuple", "list").replace("Tuple", "the list"))
    return "\n".join(
        f"{key} {', or '.join(dict.fromkeys(found))}.".strip() for key, found in reasons.items()
    )

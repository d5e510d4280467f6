"""Settings from plain values, with errors that name the key."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import ValidationError

from affexp.errors import AffexpError
from affexp.settings.presets import CONF, Presets
from affexp.settings.schema import Settings

Choice = str | os.PathLike[str] | Mapping[str, Any]


def validate(config: Mapping[str, Any], presets: Presets | None = None) -> Settings:
    """Settings from a nested mapping of every key, composed from `presets` (default: conf/)."""
    try:
        settings = Settings.model_validate(config)
    except ValidationError as error:
        raise AffexpError(_explain(error)) from None
    settings._presets = presets or Presets()
    return settings


def make_settings(seed: int = 0, cache: bool = True, **sections: Choice) -> Settings:
    """The defaults of conf/ with some sections changed, without Hydra.

    Args:
        seed: Drives the analysis.
        cache: False computes every derived result again.
        **sections: For each section, the name of a preset, or a mapping of its keys that may start
            from a `preset`. A model that is no preset is a hub id or a folder.

    Example:
        make_settings(model="gemma", protocol={"preset": "paper", "pooling": "last"})
    """
    return compose(Presets(), sections, seed, cache)


def compose(
    presets: Presets, sections: Mapping[str, Choice], seed: int = 0, cache: bool = True
) -> Settings:
    """The settings that `make_settings` gives, with names looked up in `presets`."""
    config = yaml.safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))
    defaults = {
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
    groups = [group for group in Settings.model_fields if group not in values]
    # As in Hydra: the presets in their order, and then what the user has set.
    from_presets, own = [], {}
    for group in groups:
        choice = sections.get(group, {})
        own[group] = dict(choice) if isinstance(choice, Mapping) else {"preset": os.fspath(choice)}
        if preset := own[group].pop("preset", defaults.get(group)):
            from_presets.append(presets.changes(group, preset))
    for group in groups:
        parts = [changes.get(group, {}) for changes in (config, *from_presets, own)]
        values[group] = {key: value for part in parts for key, value in part.items()}
    return validate(json.loads(json.dumps(values, default=_plain)), presets)


def _plain(value: Any) -> Any:
    """A JSON value for a path, a range or a NumPy value, as a notebook passes them."""
    if isinstance(value, range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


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

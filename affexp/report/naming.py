"""Settings as flat text, and the words that name a run."""

import json
from collections.abc import Mapping
from typing import Any, get_args

from affexp.settings.schema import NormsName

NORMS_SETS: tuple[str, ...] = get_args(NormsName)
# Tells the demo corpus's notice, which no reader may miss, from the others.
DEMO_MARK = "model-written"


def flat_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Each key as it is typed on the command line, with its value."""
    flat: dict[str, str] = {}
    for section, values in settings.items():
        if isinstance(values, Mapping):
            flat |= {f"{section}.{key}": _text(value) for key, value in values.items()}
        else:
            flat[section] = _text(values)
    return flat


def run_title(settings: Mapping[str, Any]) -> str:
    """The model and the data, as in "openai-community/gpt2 on goemotions"."""
    flat = flat_settings(settings)
    data = flat.get("dataset.name", "")
    if flat.get("dataset.path", "null") != "null":
        data = flat["dataset.path"]
    if (model := model_name(settings)) is None:
        return data
    weights = " with random weights" if flat.get("model.weights") == "random" else ""
    return f"{model}{weights} on {data}"


def model_name(settings: Mapping[str, Any]) -> str | None:
    """The model that was read, or None where the vectors came ready-made."""
    flat = flat_settings(settings)
    return None if flat.get("dataset.name") in ("features", "eeg") else flat.get("model.name")


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)

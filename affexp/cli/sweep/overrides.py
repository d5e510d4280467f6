"""Overrides as people type them, and Hydra's complaints about them in a few words."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_origin

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from pydantic import BaseModel

from affexp.errors import AffexpError
from affexp.settings import Settings

_FIELDS = {
    f"{section}.{key}": field
    for section, outer in Settings.model_fields.items()
    if isinstance(outer.annotation, type) and issubclass(outer.annotation, BaseModel)
    for key, field in outer.annotation.model_fields.items()
}
_MAPPINGS = {key for key, field in _FIELDS.items() if get_origin(field.annotation) is dict}
_EXTRAS = {"joblib": "joblib", "submitit_local": "slurm", "submitit_slurm": "slurm"}


def forgiving(override: str) -> str:
    """The override as Hydra needs it: with `++` for a mapping's entry, and quotes around text."""
    key, equals, value = override.partition("=")
    if ".".join(key.split(".")[:2]) in _MAPPINGS:
        override = f"++{override}"
    if not equals or not value or value[0] in "'\"":
        return override
    is_text = key == "prompt.template" or (value[0] not in "[{" and not _parses(override))
    return f"{override.partition('=')[0]}={quoted(value)}" if is_text else override


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@contextmanager
def explaining_hydra() -> Iterator[None]:
    """Turn Hydra's errors into AffexpErrors that say what to type instead."""
    try:
        yield
    except OverrideParseException as error:
        raise AffexpError(
            f"Cannot read the argument {error.override!r}. Write key=value; a list is [a,b], a "
            "mapping {a:b,c:'é'}, and a sweep a,b with -m."
        ) from None
    except MissingConfigException as error:
        raise AffexpError(_missing_preset(error)) from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        cause = error.__cause__ or error
        if isinstance(cause, ConfigAttributeError | ConfigKeyError) and cause.full_key:
            raise AffexpError(_unknown_key(str(cause.full_key))) from None
        parts = (str(part).partition("\n    full_key")[0].strip() for part in (error, cause))
        raise AffexpError("\n".join(filter(None, dict.fromkeys(parts)))) from None


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([override])
    except OverrideParseException:
        return False
    return True


def _missing_preset(error: MissingConfigException) -> str:
    group, _, name = (error.missing_cfg_file or "").rpartition("/")
    if group == "hydra/launcher" and name in _EXTRAS:
        return f'{group}={name} needs an extra: pip install ".[{_EXTRAS[name]}]".'
    if not error.options:
        return str(error).partition("Config search path")[0].strip()
    other = " For any other, use model=hf model.name=ID_OR_FOLDER." if group == "model" else ""
    return f"There is no {group}={name}. Use {', '.join(error.options)}.{other}"


def _unknown_key(key: str) -> str:
    section = key.partition(".")[0]
    if section == "hydra":
        return f"There is no key {key}. `--cfg hydra` lists Hydra's keys."
    known = [*Settings.model_fields, "experiment", *_FIELDS]
    close = [name for name in _FIELDS if name.endswith(f".{key}")]
    close = close or difflib.get_close_matches(key, known, n=1)
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    siblings = [name.partition(".")[2] for name in _FIELDS if name.startswith(f"{section}.")]
    if siblings:
        return f"There is no key {key}.{guess} The keys of {section} are {', '.join(siblings)}."
    return f"There is no key {key}.{guess} `--cfg job` lists every key."

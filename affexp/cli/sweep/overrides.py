"""Hydra's complaints about overrides, in a few words."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager

import yaml
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from affexp.cli.sweep.values import FIELDS
from affexp.errors import AffexpError
from affexp.settings import Settings

_EXTRAS = {"joblib": "joblib", "submitit_local": "slurm", "submitit_slurm": "slurm"}


@contextmanager
def explaining_hydra() -> Iterator[None]:
    """Turn Hydra's errors into AffexpErrors that say what to type instead."""
    try:
        yield
    except OverrideParseException as error:
        raise AffexpError(
            f"Cannot read the argument {error.override!r}. Write key=value; a list is [a,b], a "
            "mapping {a:b,c:d}, and a sweep a,b with -m."
        ) from None
    except MissingConfigException as error:
        raise AffexpError(_missing_preset(error)) from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        cause = error.__cause__ or error
        if isinstance(cause, ConfigAttributeError | ConfigKeyError) and cause.full_key:
            raise AffexpError(_unknown_key(str(cause.full_key))) from None
        parts = (str(part).partition("\n    full_key")[0].strip() for part in (error, cause))
        raise AffexpError("\n".join(filter(None, dict.fromkeys(parts)))) from None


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
    known = [*Settings.model_fields, "experiment", *FIELDS]
    close = [name for name in FIELDS if name.endswith(f".{key}")]
    close = close or difflib.get_close_matches(key, known, n=1)
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    siblings = [name.partition(".")[2] for name in FIELDS if name.startswith(f"{section}.")]
    if siblings:
        return f"There is no key {key}.{guess} The keys of {section} are {', '.join(siblings)}."
    return f"There is no key {key}.{guess} `--cfg job` lists every key."

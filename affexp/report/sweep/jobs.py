"""The jobs of a sweep, and how earlier runs are found and told apart."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.report.folder import read_status
from affexp.report.naming import flat_settings
from affexp.report.outputs import PENDING, RECORD
from affexp.settings import Presets
from affexp.settings.build import compose
from affexp.settings.secrets import redact

INTERRUPTED = "It was interrupted. The same command resumes."


@dataclass(frozen=True)
class Job:
    """One job of a sweep. `swept` holds the settings that vary, and `error` why it failed."""

    name: str
    folder: Path
    swept: dict[str, str]
    error: str | None = None

    @property
    def interrupted(self) -> bool:
        return self.error == INTERRUPTED


def find_jobs(paths: Iterable[Path | str]) -> list[Job]:
    """The runs in or under these folders or glob patterns. What differs counts as swept."""
    folders = list(dict.fromkeys(folder for path in paths for folder in _run_folders(path)))
    statuses = [redact(read_status(folder)) for folder in folders]
    swept = _differences([settings for settings, _ in statuses])
    # Equal settings may have met other data or code, so such runs are not pooled as seeds are.
    seen: Counter[str] = Counter()
    repeats = []
    for values, (_, error) in zip(swept, statuses, strict=True):
        seen[str(values)] += error is None
        repeats.append(max(seen[str(values)], 1))
    if max(repeats, default=1) > 1:
        swept = [values | {"repeat": str(n)} for values, n in zip(swept, repeats, strict=True)]
    return [
        Job(settings_text(values) or folder.name, folder, values, error)
        for folder, values, (_, error) in zip(folders, swept, statuses, strict=True)
    ]


def settings_text(swept: dict[str, str]) -> str:
    """The settings as in "model=gpt2, seed=1"."""
    return ", ".join(f"{key}={value}" for key, value in swept.items())


def place_in_sweep(swept: dict[str, str], folder: Path, sweep: Path) -> dict[str, str]:
    """For the provenance of the job in `folder`: what was swept, and where the sweep's page is."""
    page = os.path.relpath(sweep / "report.html", folder)
    return {"swept": settings_text(redact(swept)), "sweep_report": Path(page).as_posix()}


def _run_folders(pattern: Path | str) -> list[Path]:
    path = user_path(pattern)
    roots = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    # A failed attempt to replace a run, and MLflow's copy of one, are no runs of their own.
    folders = [
        record.parent.resolve()
        for root in roots
        for record in root.rglob(RECORD)
        if not {PENDING, "mlruns", "mlartifacts"} & set(record.relative_to(root).parts)
    ]
    if not folders:
        raise AffexpError(
            f"There is no run in {pattern}. Name the folder of a run or of a sweep, such as "
            "multirun/DATE/TIME."
        )
    # Job 10 comes after job 9.
    return sorted(folders, key=lambda folder: (folder.parent, len(folder.name), folder.name))


def _differences(settings: Sequence[dict[str, Any]]) -> list[dict[str, str]]:
    flat = [flat_settings(one) for one in settings]
    for group in ("protocol", "prompt"):
        flat = _name_presets(flat, group)
    keys = _varying(flat)
    return [{key: values.get(key, "") for key in keys} for values in flat]


def _varying(flat: Sequence[dict[str, str]]) -> list[str]:
    keys = dict.fromkeys(key for values in flat for key in values)
    return [key for key in keys if len({values[key] for values in flat if key in values}) > 1]


def _name_presets(flat: list[dict[str, str]], group: str) -> list[dict[str, str]]:
    """Say `protocol=paper` in place of its keys, where every run follows some preset."""
    built_in = Presets()
    presets = {
        name: flat_settings(compose(built_in, {group: name}).model_dump())
        for name in built_in.names(group)
    }
    own = _varying(list(presets.values()))
    named = []
    for values in flat:
        fitting = [
            name
            for name, preset in presets.items()
            if all(values.get(key) == preset[key] for key in own)
        ]
        if not fitting:
            return flat
        named.append({key: values[key] for key in values if key not in own} | {group: fitting[0]})
    return named

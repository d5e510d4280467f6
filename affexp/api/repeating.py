"""Repeat a saved run with its own settings, model commit and number type."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from affexp.api.checks import prepare
from affexp.api.inputs import ANEW_VARIABLE, locate_inputs, own_steps
from affexp.api.running import run
from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.lm.checkpoint import IN_MEMORY
from affexp.lm.hardware import choose_device
from affexp.report.folder import read_summary, without_secrets
from affexp.report.naming import model_name
from affexp.results import Outcome
from affexp.settings import Settings, make_settings
from affexp.study.activations import Activations
from affexp.study.stages import Study

_HUB_COMMIT = re.compile("[0-9a-f]{40}")
# These may be relative to the user's working folder, which the repeat leaves.
_FOLDER_VARIABLES = ("AFFEXP_CACHE", "AFFEXP_DATA")


@dataclass(frozen=True)
class Choices:
    """What is the user's to say when a run is repeated. None stands for the run's own value."""

    inputs: Path | None = None
    model: str | None = None
    device: str | None = None
    trusted: bool = False


@dataclass(frozen=True, eq=False)
class Repeat:
    """A saved run whose inputs have been found unchanged. `settings` hold in `working_folder`."""

    original: Outcome
    settings: Settings
    working_folder: Path

    @classmethod
    def of(cls, folder: Path, choices: Choices) -> Self:
        """The repeat of the run in this folder. Raises AffexpError if there can be none.

        Example:
            outcome = Repeat.of(Path("RUN_FOLDER"), Choices()).run(Cache.temporary())
        """
        original = read_summary(folder)
        _refuse_unsaved_inputs(original.settings)
        recorded = original.provenance.get("working_folder")
        folder = folder.resolve()
        folders = [*([Path(recorded)] if recorded else []), folder, *folder.parents, Path.cwd()]
        working_folder, values = locate_inputs(
            _with_anew(original), [choices.inputs] if choices.inputs else folders
        )
        values["model"] |= _pinned_model(original, choices)
        repeat = cls(original, make_settings(**values), working_folder)
        _refuse_untrusted_steps(values, working_folder, choices)
        with repeat._at_work():
            try:
                study = prepare(repeat.settings)
            except AffexpError as error:
                raise AffexpError(
                    f"{error}\nThe run's inputs were looked for in {working_folder}. If they have "
                    "moved, add inputs=FOLDER or model=FOLDER."
                ) from None
            _refuse_changed_inputs(study, original)
        return repeat

    def run(self, derived: Cache) -> Outcome:
        """The new outcome. Its probes and analyses use `derived`, and never the user's cache."""
        with self._at_work():
            return without_secrets(run(replace(prepare(self.settings), cache=derived)))

    @contextmanager
    def _at_work(self) -> Iterator[None]:
        with ExitStack() as stack:
            # A copy of ANEW that the run did not have would change its primary norms.
            stack.enter_context(_variable(ANEW_VARIABLE, ""))
            for name in _FOLDER_VARIABLES:
                if value := os.environ.get(name):
                    stack.enter_context(_variable(name, str(user_path(value).absolute())))
            stack.enter_context(chdir(self.working_folder))
            yield


@contextmanager
def empty_cache(folder: Path) -> Iterator[None]:
    """Stand in for the user's cache during the block, with one in this folder that has no readings.

    It holds the downloaded corpora, so that no network is needed, and is removed afterwards.
    """
    downloads = Cache().root / "downloads"
    with tempfile.TemporaryDirectory(prefix=".cache-", dir=folder) as root:
        if downloads.is_dir():
            shutil.copytree(downloads, Path(root, downloads.name))
        with _variable("AFFEXP_CACHE", root):
            yield


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    """Set an environment variable for the block. affexp takes an empty one for unset."""
    before, os.environ[name] = os.environ.get(name, ""), value
    try:
        yield
    finally:
        os.environ[name] = before


def _with_anew(original: Outcome) -> dict[str, Any]:
    """The run's settings, with a copy of ANEW that came from the environment written into them."""
    settings, findings = original.settings, original.findings
    used = any("anew" in name.split("/") for name in (*findings.metrics, *findings.omitted))
    recorded, offered = original.provenance.get("anew_path"), os.environ.get(ANEW_VARIABLE)
    if settings["norms"]["anew"] or not (recorded or used):
        return settings
    if offered and not (recorded and Path(recorded).is_file()):
        recorded = str(user_path(offered).absolute())
    if not recorded:
        raise AffexpError(f"The run used ANEW. Set {ANEW_VARIABLE} to your copy.")
    return settings | {"norms": settings["norms"] | {"anew": recorded}}


def _pinned_model(original: Outcome, choices: Choices) -> dict[str, Any]:
    """The keys of `model` that the repeat changes. Only the user can give trust."""
    saved, provenance = original.settings["model"], original.provenance
    pinned = {
        "device": choices.device or (saved["device"] if _is_here(saved["device"]) else "auto"),
        "trust_remote_code": saved["trust_remote_code"] and choices.trusted,
    }
    if "model_commit" not in provenance:
        return pinned
    revision = provenance.get("model_revision", provenance["model_commit"])
    if _HUB_COMMIT.fullmatch(revision):
        pinned["revision"] = revision
    if choices.model:
        pinned["name"] = choices.model
    return pinned | {"dtype": provenance["dtype"]}


def _is_here(device: str) -> bool:
    try:
        choose_device(device)
    except AffexpError:
        return False
    return True


def _refuse_unsaved_inputs(settings: Mapping[str, Any]) -> None:
    dataset = settings["dataset"]
    if dataset["name"] in ("file", "features") and not dataset["path"]:
        unsaved = "a DataFrame or arrays"
    elif (model_name(settings) or "").startswith(IN_MEMORY):
        unsaved = "a model"
    elif any(step.startswith("__main__.") or "<" in step for step in own_steps(settings)):
        unsaved = "a function"
    else:
        return
    raise AffexpError(
        f"The run was given {unsaved} in memory, which its folder does not hold. Repeat it from "
        "the program that made it, with cache=False."
    )


def _refuse_untrusted_steps(settings: Mapping[str, Any], folder: Path, choices: Choices) -> None:
    if (steps := own_steps(settings)) and not choices.trusted:
        raise AffexpError(
            f"The run called {', '.join(steps)}, which would be imported from {folder} or from an "
            "installed package. If you trust that code, add trust_remote_code=true."
        )


def _refuse_changed_inputs(study: Study, original: Outcome) -> None:
    provenance, dataset, source = original.provenance, study.settings.dataset, study.source
    if not isinstance(source, Activations) and source.digest != provenance.get("data_hash"):
        where = f"{dataset.path}, as seen from {Path.cwd()}," if dataset.path else dataset.name
        raise AffexpError(
            f"The data have changed: {where} does not give the items that the run analysed. Put "
            "the original back, or name its folder with inputs=FOLDER. If it is unchanged, this "
            "version of affexp reads it otherwise: install the one that made the run."
        )
    if (prompted := study.prompted) is None:
        return
    if not prompted.has_commit(provenance.get("model_commit")):
        raise AffexpError(
            f"The model has changed: {prompted.checkpoint.name} does not hold the files that the "
            "run read. Give the unchanged folder, or the id on the hub, with model=…."
        )
    prompted.require_trust(original.settings["model"]["trust_remote_code"])

"""Give a plan's jobs their folders, at the cost of no file that lies there."""

from pathlib import Path

import yaml
from omegaconf import OmegaConf

from affexp.cli.sweep.job import name_of
from affexp.cli.sweep.plan import Plan, without_hydra
from affexp.files import write_atomically
from affexp.report.folder import input_files
from affexp.report.outputs import (
    CONFIG_FILES,
    RECORD,
    STATUS_FILE,
    SWEEP_RECORD,
    command_files,
    refuse_clashes,
    writing,
)
from affexp.report.reserved import foreseeable_files
from affexp.report.sweep.folder import check_sweep_folder
from affexp.settings.secrets import redact
from affexp.tracking.entries import params_of
from affexp.tracking.status import RunStatus


def check_folders(plan: Plan) -> None:
    """Raise AffexpError if the outputs would replace an input, or a file that is not affexp's."""
    if not plan.folder.exists():
        return
    if plan.is_sweep:
        check_sweep_folder(plan.folder)
        refuse_clashes(plan.folder / SWEEP_RECORD, _not_yet_own(plan.folder, STATUS_FILE))
    dumps = (job.settings.model_dump(mode="json") for job in plan.jobs)
    inputs = {path for settings in dumps for path in input_files(settings)}
    for job in plan.jobs:
        names = [*foreseeable_files(), *_not_yet_own(job.folder, STATUS_FILE, *CONFIG_FILES)]
        refuse_clashes(job.folder / RECORD, names, inputs)


def schedule(plan: Plan) -> None:
    """Give each job its config and the status SCHEDULED."""
    sweep = _sweep_status(plan) if plan.is_sweep else None
    if sweep:
        sweep.schedule(plan.folder)
    for job in plan.jobs:
        params = params_of(job.settings.model_dump(mode="json"), job.presets)
        parent = sweep.id if sweep else None
        folder = RunStatus(name_of(job), params, plan.command, parent=parent).schedule(job.folder)
        config = OmegaConf.to_yaml(redact(OmegaConf.to_container(without_hydra(job.config))))
        overrides = yaml.safe_dump(redact(job.overrides), allow_unicode=True)
        with writing(folder):
            for name, text in zip(CONFIG_FILES, (config, overrides), strict=True):
                write_atomically(folder / name, text.encode())


def _not_yet_own(folder: Path, *names: str) -> list[str]:
    own = command_files(folder)
    return [name for name in names if name not in own]


def _sweep_status(plan: Plan) -> RunStatus:
    first = plan.jobs[0]
    axes = {
        key: ",".join(dict.fromkeys(redact(job.swept[key]) for job in plan.jobs))
        for key in first.swept
    }
    subject = (
        plan.config.hydra.runtime.choices.get("experiment") or ", ".join(axes) or name_of(first)
    )
    params = params_of({"swept": axes, "jobs": len(plan.jobs)})
    return RunStatus(f"sweep: {subject}", params, plan.command, is_sweep=True)

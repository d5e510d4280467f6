"""From a command line to its jobs, each with valid settings. Nothing heavy is imported here.

Hydra's own sweep starts a job before it has looked at the values of the next, and ends at the first
failure. So we take its composition, its expansion and its launchers, and drive them ourselves.
"""

import shlex
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra.version
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import env_override
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from affexp.cli.sweep.devices import default_workers
from affexp.cli.sweep.environment import pass_secrets_by_environment, shared_variables
from affexp.cli.sweep.hydra_private import Hydra, combinations, launcher_context, start_hydra
from affexp.cli.sweep.overrides import explaining_hydra
from affexp.cli.sweep.unsupported import check_setup
from affexp.cli.sweep.values import forgiving, literal, shown
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.settings import Presets, Settings, validate
from affexp.settings.secrets import redact_argument

hydra.version.setbase("1.3")
OmegaConf.register_new_resolver("workers", default_workers, replace=True)


@dataclass(frozen=True, eq=False)
class PlannedJob:
    """One job. `swept` holds the values that set it apart, and `config` is Hydra's own."""

    folder: Path
    swept: dict[str, str]
    config: DictConfig
    settings: Settings

    @property
    def overrides(self) -> list[str]:
        return OmegaConf.to_container(self.config.hydra.overrides.task)  # type: ignore[return-value]

    @property
    def presets(self) -> dict[str, str]:
        """Its choice in each config group."""
        choices = self.config.hydra.runtime.choices.items()
        return {group: name for group, name in choices if name and not group.startswith("hydra/")}


@dataclass(frozen=True)
class Plan:
    """The jobs of one command, with Hydra's master config. A single run has the plan's folder."""

    command: str
    folder: Path
    is_sweep: bool
    jobs: tuple[PlannedJob, ...]
    config: DictConfig
    context: HydraContext

    @property
    def launcher(self) -> str:
        """The class name, such as SlurmLauncher."""
        return self.config.hydra.launcher._target_.rpartition(".")[2]


@contextmanager
def started(options: Namespace) -> Iterator[Hydra]:
    """Set up Hydra for the block. A user's preset wins over a built-in one of its name."""
    try:
        yield start_hydra(*Presets.including(options.config_dir or options.config_path).folders)
    finally:
        GlobalHydra.instance().clear()


def presets_of(setup: Any) -> Presets:
    """The presets in the folders that Hydra searched, given a job's `hydra` config."""
    sources = setup.runtime.config_sources
    return Presets(tuple(Path(source.path) for source in sources if source.schema == "file"))


@contextmanager
def planned(options: Namespace, arguments: Sequence[str]) -> Iterator[Plan]:
    """Yield a command line's plan. Hydra stays set up during the block, as its launchers need."""
    command = shlex.join(["python", "-m", "affexp", *map(redact_argument, arguments)])
    with started(options) as app:
        with explaining_hydra():
            plan = _plan(app.config_loader, options, command)
            variables = shared_variables(plan.config.hydra)
        with env_override(variables):
            pass_secrets_by_environment(plan.config.hydra)
            yield plan


def without_hydra(config: DictConfig) -> DictConfig:
    return OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])


def settings_of(config: DictConfig, presets: Presets) -> Settings:
    """A job's validated settings, from its config without the `hydra` section."""
    with explaining_hydra():
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return validate(values, presets)


def problems_error(problems: dict[str, list[str]], jobs: int) -> AffexpError:
    """An error that lists each problem once, with the jobs that have it unless all do."""
    lines = []
    for problem, names in problems.items():
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        where = f"\n  (in {'; '.join(names[:3])}{more})" if 0 < len(names) < jobs else ""
        lines.append(problem + where)
    return AffexpError("\n".join(lines))


def _plan(loader: ConfigLoader, options: Namespace, command: str) -> Plan:
    overrides = [forgiving(override) for override in options.overrides]
    name = options.config_name or "config"
    try:
        master = loader.load_configuration(name, overrides, RunMode.MULTIRUN)
    except KeyError as error:
        raise AffexpError(f"hydra.job.env_copy names {error}, which is not set.") from None
    setup = master.hydra
    if not setup.sweeper._target_.endswith(".BasicSweeper"):
        raise AffexpError("Every job is checked before the first starts: use hydra/sweeper=basic.")
    # Hydra would ignore a launcher without -m, and run a cluster's job on its login node.
    launched = not setup.launcher._target_.endswith(".BasicLauncher")
    is_sweep = options.multirun or setup.mode == RunMode.MULTIRUN or launched
    typed = {line.lstrip("+").partition("=")[0] for line in overrides}
    if options.run and is_sweep:
        raise AffexpError("The experiment or the launcher makes this a sweep. Leave out --run.")
    if setup.sweeper.params and not (is_sweep or options.run or setup.mode):
        raise AffexpError("The preset holds a sweep. Add -m, or --run for one job without it.")
    # Either key places either kind of command. By default the first repeats the second.
    uses_sweep_dir = is_sweep and ("hydra.sweep.dir" in typed or "hydra.run.dir" not in typed)
    folder = user_path(setup.sweep.dir if uses_sweep_dir else setup.run.dir).absolute()
    setup.mode = RunMode.MULTIRUN if is_sweep else RunMode.RUN
    setup.sweep.dir = literal(folder)

    variants = _expand(loader, master, is_sweep)
    jobs = []
    problems: dict[str, list[str]] = {}
    for number, (variant, swept) in enumerate(variants):
        try:
            with explaining_hydra():
                config = loader.load_sweep_config(master, variant)
                jobs.append(_job(config, master, number, folder, swept))
        except AffexpError as error:
            for line in str(error).splitlines():
                problems.setdefault(line, []).append(f"job {number}")
    if problems:
        raise problems_error(problems, len(variants))
    if is_sweep and len({job.folder for job in jobs} - {folder}) < len(jobs):
        raise AffexpError("hydra.sweep.subdir must give each job a folder of its own.")
    context = launcher_context(loader, master)
    return Plan(command, folder, is_sweep, tuple(jobs), master, context)


def _expand(
    loader: ConfigLoader, master: DictConfig, is_sweep: bool
) -> list[tuple[list[str], dict[str, str]]]:
    """Each job's overrides and swept values. The user's keys replace a preset's."""
    preset = (master.hydra.sweeper.params or {}).items() if is_sweep else ()
    typed: Any = OmegaConf.to_container(master.hydra.overrides.task)
    lines = [forgiving(f"{key}={values}") for key, values in preset] + typed
    parsed = OverridesParser.create(config_loader=loader).parse_overrides(lines)
    last = {override.get_key_element(): override for override in parsed}
    axes = [key for key, override in last.items() if override.is_sweep_override()]
    if axes and not is_sweep:
        raise AffexpError(
            f"{last[axes[0]].input_line} has several values. Add -m to sweep over them; write a "
            "list as [a,b], and a text with commas as \"'a,b'\"."
        )
    variants = []
    for variant in combinations(parsed):
        values = dict(override.split("=", 1) for override in variant)
        variants.append((variant, {key.lstrip("+"): shown(values[key]) for key in axes}))
    if not variants:
        raise AffexpError(f"The sweep over {', '.join(axes)} has no values.")
    return variants


def _job(
    config: DictConfig, master: DictConfig, number: int, folder: Path, swept: dict[str, str]
) -> PlannedJob:
    setup = config.hydra
    check_setup(setup, master.hydra)
    setup.job.num, setup.job.id, setup.mode = number, number, master.hydra.mode
    if setup.mode == RunMode.MULTIRUN:
        folder /= str(setup.sweep.subdir)
    return PlannedJob(folder, swept, config, settings_of(without_hydra(config), presets_of(setup)))

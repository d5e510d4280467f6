"""The flags and keys of Hydra that affexp cannot honour, which it refuses and never ignores."""

import re
from argparse import Namespace

from omegaconf import DictConfig, OmegaConf

from affexp.errors import AffexpError


def check_flags(options: Namespace) -> None:
    """Raise AffexpError for flags that contradict each other or would have no effect."""
    actions = ("run", "multirun", "cfg", "info", "shell_completion")
    given = [f"--{name.replace('_', '-')}" for name in actions if getattr(options, name)]
    if len(given) > 1:
        raise AffexpError(f"Give either {given[0]} or {given[1]}, not both.")
    if options.config_dir and options.config_path:
        raise AffexpError("Give either --config-dir or --config-path, not both.")
    if options.experimental_rerun:
        raise AffexpError("--experimental-rerun is not supported. Run the same command again.")
    if any(re.match(r"\+*hydra\.sweeper\.params(\.|=\{)", line) for line in options.overrides):
        raise AffexpError("hydra.sweeper.params belongs in a preset. Here, write -m seed=0,1.")
    if options.package and not options.cfg:
        raise AffexpError("--package needs --cfg, as in --cfg job --package analysis.")
    if options.resolve and not (options.cfg or options.help):
        raise AffexpError("--resolve needs --cfg, as in --cfg job --resolve.")


def check_setup(setup: DictConfig, master: DictConfig) -> None:
    """Raise AffexpError for what a job's `hydra` section asks in vain, given the command's."""
    if setup.sweeper.params != master.sweeper.params:
        raise AffexpError("An experiment that is itself a sweep must be run on its own.")
    for key in ("launcher", "callbacks"):
        if OmegaConf.to_container(setup[key]) != OmegaConf.to_container(master[key]):
            raise AffexpError(f"A preset that sets hydra.{key} cannot be swept. Run it on its own.")
    if setup.job.chdir:
        raise AffexpError(
            "hydra.job.chdir=true is not supported: relative paths and mlflow.db would change "
            "places after they were checked. Leave it out."
        )
    if setup.output_subdir is not None:
        raise AffexpError(
            "hydra.output_subdir is not supported: affexp writes .hydra/ itself, with secrets "
            "masked. Leave it out."
        )
    if setup.verbose and setup.job_logging.get("root") is None:
        raise AffexpError("hydra.verbose needs a log to write to. Add hydra/job_logging=stdout.")

"""The variables of hydra.job.env_set, which hold for the checks and the store as for the jobs."""

from typing import Any

from omegaconf import DictConfig, OmegaConf

from affexp.cli.sweep.values import quoted
from affexp.settings.secrets import names_a_secret, redact


def shared_variables(setup: DictConfig) -> dict[str, str]:
    """The variables that can be set before any job starts: not one that holds a job's number."""
    variables = setup.job.env_set
    values = {
        name: OmegaConf.select(variables, name, throw_on_resolution_failure=False)
        for name in variables
    }
    return {name: str(value) for name, value in values.items() if value is not None}


def pass_secrets_by_environment(setup: DictConfig) -> None:
    """Take the secrets' values out of the config, which submitit writes to disk.

    Jobs inherit the environment, so they find the values there.
    """
    variables: Any = OmegaConf.to_container(setup.job.env_set)
    if not variables:
        return
    for name, value in variables.items():
        if "${" not in value and (names_a_secret(name) or redact(value) != value):
            variables[name] = f"${{oc.env:{name}}}"
    setup.job.env_set = variables
    typed: Any = OmegaConf.to_container(setup.overrides.hydra)
    setup.overrides.hydra = [
        *(line for line in typed if not line.lstrip("+").startswith("hydra.job.env_")),
        *(f"++hydra.job.env_set.{name}={quoted(value)}" for name, value in variables.items()),
        "hydra.job.env_copy=[]",
    ]

"""All that affexp takes from Hydra's private code. Check this file when Hydra is upgraded.

Ruff refuses these names anywhere else in the package.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra._internal.utils import _run_hydra, create_config_search_path, get_args_parser
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn
from hydra.types import HydraContext
from omegaconf import DictConfig


def hydra_parser() -> ArgumentParser:
    """The parser of Hydra's flags, such as -m and --config-dir."""
    return get_args_parser()


def show_information(
    options: Namespace, parser: ArgumentParser, main: Callable[..., Any], folder: str
) -> None:
    """Let Hydra answer --help, --cfg, --info and the like, for the config in `folder`."""
    _run_hydra(options, parser, main, folder, "config")


def start_hydra(first: str, second: str | None) -> ConfigLoader:
    """Set up Hydra's global state, and return a loader that searches these folders in order."""
    search_path = create_config_search_path(first)
    if second:
        search_path.prepend("affexp", f"file://{second}", SearchPathQuery(provider="schema"))
    return Hydra.create_main_hydra2("affexp", search_path).config_loader


def launcher_context(loader: ConfigLoader, config: DictConfig) -> HydraContext:
    """The loader and the user's callbacks, as a launcher takes them."""
    return HydraContext(loader, Callbacks(config))


def combinations(overrides: list[Override]) -> list[list[str]]:
    """The overrides of each job: every combination of the swept values."""
    return BasicSweeper.split_arguments(overrides, None)[0]


def error_of(failed: JobReturn) -> Exception:
    """What a failed job raised. The public property prints the job's overrides, secrets and all."""
    return failed._return_value

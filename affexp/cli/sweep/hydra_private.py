"""All that affexp takes from Hydra's private code. Check this file when Hydra is upgraded.

Ruff refuses these names anywhere else in the package.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn
from hydra.types import HydraContext
from omegaconf import DictConfig

from affexp.errors import AffexpError


def hydra_parser() -> ArgumentParser:
    """The parser of Hydra's flags, such as -m and --config-dir."""
    return get_args_parser()


def show_information(app: Hydra, options: Namespace, parser: ArgumentParser) -> None:
    """Let Hydra answer --help, --cfg, --info and the like."""
    name = options.config_name or "config"
    if options.help:
        app.app_help(name, parser, options)
    elif options.hydra_help:
        app.hydra_help(name, parser, options)
    elif options.cfg:
        app.show_cfg(name, options.overrides, options.cfg, options.package, options.resolve)
    elif options.info:
        app.show_info(options.info, name, options.overrides)
    else:
        try:
            app.shell_completion(name, options.overrides)
        except ValueError as error:
            raise AffexpError(f"{error}. Write, for example, -sc install=bash.") from None


def start_hydra(first: Path, second: Path | None = None) -> Hydra:
    """Set up Hydra's global state, to search these folders in order."""
    search_path = create_config_search_path(str(first))
    if second:
        search_path.prepend("affexp", f"file://{second}", SearchPathQuery(provider="schema"))
    return Hydra.create_main_hydra2("affexp", search_path)


def launcher_context(loader: ConfigLoader, config: DictConfig) -> HydraContext:
    """The loader and the user's callbacks, as a launcher takes them."""
    return HydraContext(loader, Callbacks(config))


def combinations(overrides: list[Override]) -> list[list[str]]:
    """The overrides of each job: every combination of the swept values."""
    return BasicSweeper.split_arguments(overrides, None)[0]


def error_of(failed: JobReturn) -> Exception:
    """What a failed job raised. The public property prints the job's overrides, secrets and all."""
    return failed._return_value

"""`python -m affexp`: plan the jobs with Hydra, then run them."""

import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.metadata import version

from affexp.cli.sweep.hydra_private import hydra_parser, show_information
from affexp.cli.sweep.overrides import forgiving
from affexp.cli.sweep.plan import config_folders, planned
from affexp.console import say
from affexp.errors import AffexpError
from affexp.settings.secrets import redact


def main() -> None:
    # An exit unwinds the stack, which closes the runs; SIGTERM's default action would not.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(execute(sys.argv[1:]))


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    parser = argument_parser()
    options = parser.parse_intermixed_args(arguments)
    try:
        if any(
            (options.help, options.hydra_help, options.cfg, options.info, options.shell_completion)
        ):
            _let_hydra_answer(options, parser)
            return 0
        with planned(options, arguments) as plan:
            # Importing the rest takes seconds, which a mistake in the config need not wait for.
            from affexp.cli.sweep.driver import carry_out

            return 0 if carry_out(plan) else 1
    except (AffexpError, OSError) as error:
        say(redact(f"Error: {error}"))
        return 1
    except KeyboardInterrupt:
        return 130


def argument_parser() -> ArgumentParser:
    """The parser of Hydra's flags, with a --version that is affexp's own."""
    parser = ArgumentParser(parents=[hydra_parser()], add_help=False, conflict_handler="resolve")
    parser.add_argument("--version", action="version", version=f"affexp {version('affexp')}")
    return parser


def _let_hydra_answer(options: Namespace, parser: ArgumentParser) -> None:
    first, options.config_dir = config_folders(options.config_dir)
    if not options.shell_completion:
        options.overrides = [forgiving(override) for override in options.overrides]
    show_information(options, parser, main, first)

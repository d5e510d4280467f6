"""`python -m affexp`: plan the jobs with Hydra, then run them."""

import os
import signal
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.metadata import version

from affexp.cli.exits import exit_code
from affexp.cli.sweep.hydra_private import hydra_parser, show_information
from affexp.cli.sweep.overrides import explaining_hydra
from affexp.cli.sweep.plan import planned, started
from affexp.cli.sweep.unsupported import check_flags
from affexp.cli.sweep.values import forgiving
from affexp.settings.secrets import redact_argument


def main() -> None:
    # An exit unwinds the stack, which closes the runs; SIGTERM's default action would not.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.unraisablehook = signal_again
    sys.exit(execute(sys.argv[1:]))


def signal_again(lost: "sys.UnraisableHookArgs") -> None:
    """Repeat a Ctrl-C or SIGTERM that arrived inside a destructor, where Python drops its error."""
    if lost.exc_type is KeyboardInterrupt:
        number = signal.SIGINT
    elif isinstance(lost.exc_value, SystemExit) and lost.exc_value.code == 128 + signal.SIGTERM:
        number = signal.SIGTERM
    else:
        sys.__unraisablehook__(lost)
        return
    threading.Timer(0.05, os.kill, (os.getpid(), number)).start()


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    return exit_code(lambda: _execute(arguments))


def argument_parser() -> ArgumentParser:
    """The parser of Hydra's flags, with a --version that is affexp's own."""
    parser = ArgumentParser(parents=[hydra_parser()], add_help=False, conflict_handler="resolve")
    parser.add_argument("--version", action="version", version=f"affexp {version('affexp')}")
    return parser


def _execute(arguments: Sequence[str]) -> int:
    parser = argument_parser()
    options = parser.parse_intermixed_args(arguments)
    check_flags(options)
    if (
        options.help
        or options.hydra_help
        or options.cfg
        or options.info
        or options.shell_completion
    ):
        _let_hydra_answer(options, parser)
        return 0
    with planned(options, arguments) as plan:
        # Importing the rest takes seconds, which a mistake in the config need not wait for.
        from affexp.cli.sweep.driver import carry_out

        return 0 if carry_out(plan) else 1


def _let_hydra_answer(options: Namespace, parser: ArgumentParser) -> None:
    if not options.shell_completion:
        options.overrides = [_without_secret(forgiving(line)) for line in options.overrides]
    with started(options) as app, explaining_hydra():
        show_information(app, options, parser)


def _without_secret(override: str) -> str:
    """The override with a variable's secret masked: in Hydra's YAML it could not be recognised."""
    key = override.partition("=")[0]
    return redact_argument(override) if ".env_set" in key else override

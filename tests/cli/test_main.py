import runpy
import signal
import sys
import time
import tomllib
from pathlib import Path

import pytest

from affexp.cli.main import execute, signal_again

COMMANDS = ["__main__", "predict", "log", "compare", "similarity", "cache.__main__"]


def test_the_version_is_affexps_own(capsys):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    with pytest.raises(SystemExit, match=r"^0$"):
        execute(["--version"])
    assert capsys.readouterr().out == f"affexp {project['version']}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_importing_a_command_does_not_run_it(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "--help"])
    runpy.run_module(f"affexp.{name}")
    assert capsys.readouterr().out == ""


def test_a_ctrl_c_that_a_destructor_swallows_arrives_again(monkeypatch):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "unraisablehook", signal_again)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Interrupted()
            time.sleep(30)
    finally:
        signal.signal(signal.SIGINT, before)

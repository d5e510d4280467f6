import runpy
import sys
import tomllib
from pathlib import Path

import pytest

from affexp.cli.main import execute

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

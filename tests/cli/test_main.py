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


@pytest.mark.parametrize(
    "line",
    [
        "compare runs=~mistyped output=out",
        "log runs=~mistyped",
        "predict run=~mistyped input=~mistyped.csv output=~mistyped.csv",
        "rerun run=~mistyped",
        "similarity first=~mistyped second=~mistyped",
        "trace run=~mistyped input=~mistyped.txt output=~mistyped.html",
    ],
)
def test_a_tilde_without_its_slash_is_an_ordinary_name(line, tmp_path, monkeypatch, capsys):
    name, *arguments = line.split()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", *arguments])
    with pytest.raises(SystemExit, match=r"^1$"):
        runpy.run_module(f"affexp.{name}", run_name="__main__")
    assert "~mistyped" in capsys.readouterr().err

import io
import os
import sys
from pathlib import Path

import pytest

from affexp.cli.commands.frame import run_command
from affexp.cli.streams import guarded_streams
from affexp.console import say
from affexp.errors import AffexpError
from tests.support.commands import closed_pipe


@pytest.mark.parametrize("name", ["stdout", "stderr"])
def test_a_closed_pipe_stops_nothing(name, monkeypatch, capsys):
    done = []

    def work():
        print("table", flush=True)
        say("message")
        done.append(True)

    monkeypatch.setattr(sys, "argv", [""])
    with closed_pipe(monkeypatch, name):
        run_command("", work, ())
    assert done
    assert capsys.readouterr() == (("", "message\n") if name == "stdout" else ("table\n", ""))


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is full")
def test_output_that_a_full_disk_refuses_is_mentioned(monkeypatch, capsys):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        with guarded_streams():
            print("table")
    assert "could not be written: No space left" in capsys.readouterr().err


def test_a_terminal_that_lacks_a_character_shows_its_code(monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", terminal)
    with guarded_streams():
        print("R²")
    assert terminal.buffer.getvalue() == b"R\\xb2\n"


@pytest.mark.parametrize("error", [AffexpError, PermissionError])
def test_a_small_command_prints_no_password(error, monkeypatch, capsys):
    def fail(run):
        raise error(f"no {Path(run).absolute()}")

    monkeypatch.setattr(sys, "argv", ["", "run=https://ada:hunter2@127.0.0.1/x"])
    with pytest.raises(SystemExit, match=r"^1$"):
        run_command("", fail, ["run"])
    assert capsys.readouterr().err.endswith("/https:/***@127.0.0.1/x\n")

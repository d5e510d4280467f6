import pytest

from tests.support.commands import with_empty_store, without_figures


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder for commands that run in this process, and draw nothing."""
    monkeypatch.chdir(tmp_path)
    without_figures(monkeypatch)
    return with_empty_store(tmp_path)

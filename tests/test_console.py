from itertools import count

from affexp import console


def test_quick_work_shows_no_bar(capsys):
    assert list(console.with_progress("Work", "abc")) == ["a", "b", "c"]
    assert capsys.readouterr().err == ""


def test_a_log_file_follows_slow_work(capsys, monkeypatch):
    clock = count(step=100)
    monkeypatch.setattr(console, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    list(console.with_progress("[b]Work", "abc"))
    lines = capsys.readouterr().err.splitlines()
    assert all(line.startswith("[b]Work") for line in lines)
    assert "1/3" in lines[0] and "3/3" in lines[-1]

import shutil
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from affexp.cache import Cache, content_key
from affexp.cli.commands import cache as command
from affexp.errors import AffexpError

KEY = content_key("some entry")


def test_keys_do_not_change_between_releases():
    assert (
        content_key("a", 1, {"b": None}, np.arange(3, dtype="<i8"))
        == "2d94d4e079cad7bc6f0bda4e1cc2dd16"
    )


def test_keys_follow_content():
    values = np.arange(6).reshape(2, 3)
    assert content_key(values.T) == content_key(values.T.copy())
    assert content_key({"a": 1, "b": 2}) == content_key({"b": 2, "a": 1})
    others = [values, values.T, values.ravel(), values.view(float), ["ab", "c"], ["a", "bc"]]
    assert len(set(map(content_key, others))) == len(others)


@given(values=arrays.arrays("f4", arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_as_stored(tmp_path_factory, values):
    stored = Cache(tmp_path_factory.mktemp("cache")).get_or_compute(
        "kind", KEY, lambda: {"a": values.T}
    )
    np.testing.assert_array_equal(stored["a"], values.T, strict=True)


def test_a_value_is_computed_once():
    Cache().get_or_compute("kind", KEY, lambda: {"a": np.ones(2)})
    assert (
        Cache().get_or_compute("kind", KEY, lambda: pytest.fail("computed again"))["a"].sum() == 2
    )


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-9], lambda b: b[:-1] + b"x", lambda b: b"", lambda b: b.replace(b"F64", b"I64")],
)
def test_a_damaged_part_counts_as_absent(damage):
    entry = Cache().entry("kind", KEY)
    entry.write("part", {"a": np.ones(50)})
    path = entry.folder / "part.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    assert not entry.has("part")


def test_a_part_copied_over_another_counts_as_absent():
    entry = Cache().entry("kind", KEY)
    entry.write("first", {"a": np.ones(5)})
    shutil.copy(entry.folder / "first.safetensors", entry.folder / "second.safetensors")
    assert entry.parts() == ["first"]


def test_a_job_too_large_for_the_disk_is_refused():
    with pytest.raises(AffexpError, match="AFFEXP_CACHE"):
        Cache().entry("kind", KEY).require_space(10**18)


def test_listing_and_pruning(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cache", *arguments])
        command.main()
        return capsys.readouterr().out

    readings, probes = (Cache().entry(kind, KEY) for kind in ("readings", "probes"))
    for entry in (readings, probes):
        entry.write("part", {"a": np.ones(5)})
    readings.describe("[b]model[/b], 5 texts")
    foreign = Cache().root / "other" / KEY / "thesis.txt"
    foreign.parent.mkdir(parents=True)
    foreign.write_text("not ours")

    assert "[b]model[/b], 5 texts" in run()
    assert "Removed 0" in run("older_than=1")
    with readings.lock():
        assert "Left 1" in run("remove=all")
    assert readings.has("part") and not probes.has("part")
    run(f"remove={KEY[:8]}")
    assert not readings.has("part") and foreign.exists()

"""Readings of format 1 are used where they lie. tests/released/ holds some that 0.1.0 wrote."""

import json
import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from affexp.cache import Cache
from affexp.cli.commands import cache as command
from affexp.study.lookup import recorded_readings
from tests.support.counting import DEPTH, assert_belongs, output_of, texts_of, values
from tests.support.permissions import read_only

TEXTS = texts_of(range(20))


def manage(monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", ["cache", *arguments])
    monkeypatch.setenv("COLUMNS", "300")
    command.main()
    return capsys.readouterr().out


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_adopted_readings_serve_subsets_and_supersets_and_are_not_touched(
    counting, tmp_path, dtype
):
    texts = texts_of(range(1030))
    former = counting.store_as_released(texts, dtype=dtype)
    # Another cache may share these files through hard links.
    twin = shutil.copytree(former.folder, tmp_path / "twin", copy_function=os.link)
    stamps = {path: path.stat().st_mtime_ns for path in twin.iterdir()}
    for numbers, new in [(range(1030), []), ([1029, 5, 1024], []), ([3, 2000, 1025], [2000])]:
        found, read = counting.read(texts_of(numbers), dtype=dtype)
        assert read == texts_of(new)
        assert_belongs(found, texts_of(numbers))
        cold, _ = counting.read(texts_of(numbers[:1]), dtype=dtype, cache=Cache.temporary())
        assert found.prompt == cold.prompt
    assert stamps == {path: path.stat().st_mtime_ns for path in twin.iterdir()}
    entry = counting.extraction(texts, dtype=dtype).entry
    assert len(entry.parts()) == 2
    assert sum(path.stat().st_size for path in entry.folder.iterdir()) < 20 * len(texts)


def test_a_corpus_keeps_its_own_numbers_even_for_copies_and_beside_other_readings(counting):
    texts = [*TEXTS, TEXTS[0]]
    counting.read(TEXTS[:5])
    output = output_of(texts)
    rounded = replace(output, features=output.features + np.arange(1, 22, dtype="f4")[:, None])
    counting.store_as_released(texts, rounded)
    np.testing.assert_array_equal(counting.read(texts)[0].layer(1), rounded.features[1])
    assert_belongs(counting.read(TEXTS[:5])[0], TEXTS[:5])


@pytest.mark.parametrize("grown", [range(25), range(-5, 20)])
def test_a_corpus_that_has_grown_since_is_recognised(counting, grown):
    counting.store_as_released(TEXTS)
    counting.store_as_released(texts_of(range(100, 122)))
    found, read = counting.read(texts_of(grown))
    assert len(read) == 5
    assert_belongs(found, texts_of(grown))


def test_a_damaged_shard_is_read_again_and_a_saved_run_finds_both_parts(counting):
    texts = texts_of(range(1030))
    former = counting.store_as_released(texts)
    os.truncate(former.folder / "shard-00001.safetensors", 100)
    assert counting.read(texts)[1] == texts[1024:]
    saved, _ = recorded_readings(former.key, texts, DEPTH, Cache(), lambda: False)
    np.testing.assert_array_equal(saved.layer(2), values(texts, 2))


def test_what_the_model_wrote_is_served_where_format_1_holds_it(counting):
    options = {"protocol": {"answer": "generate"}}
    key = counting.extraction(TEXTS, **options).entry.key
    former = counting.store_as_released(TEXTS, key=key)
    assert counting.read(TEXTS, **options)[0].written is None
    written = np.frombuffer(json.dumps(TEXTS).encode(), np.uint8)
    former.write("shard-00000", former.read("shard-00000") | {"written": written})
    found, read = counting.read([TEXTS[4], "new", TEXTS[1]], **options)
    assert read == ["new"] and found.written == (TEXTS[4], "NEW", TEXTS[1])


def test_a_read_only_cache_of_format_1_is_served(counting):
    counting.store_as_released(TEXTS)
    with read_only(Cache().root):
        for texts in (TEXTS, TEXTS[3:9]):
            assert_belongs(counting.read(texts)[0], texts)


def test_listing_and_pruning_know_what_is_adopted(counting, monkeypatch, capsys):
    used, unused = (counting.store_as_released(texts) for texts in (TEXTS, ["other"]))
    counting.read(TEXTS)
    for path in Cache().root.rglob("*"):
        os.utime(path, (0, 0))
    counting.read([*TEXTS[:3], "new", "newer"])
    listing = manage(monkeypatch, capsys)
    assert f"2 labels, block pooled by text: 2 texts, and those of {used.key[:8]}" in listing
    manage(monkeypatch, capsys, "older_than=30")
    assert used.folder.exists() and not unused.folder.exists()

    manage(monkeypatch, capsys, f"remove={used.key[:8]}")
    assert "those of" not in manage(monkeypatch, capsys)
    assert counting.read([*TEXTS[:3], "new"])[1] == TEXTS[:3]

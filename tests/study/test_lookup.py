"""Readings belong to texts: none is read twice, and no result depends on what was cached."""

import multiprocessing
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers.models.llama.modeling_llama import LlamaDecoderLayer

import affexp
from affexp.cache import Cache, Entry, mapped
from affexp.errors import AffexpError
from affexp.lm.reader import Reader
from affexp.study import extraction
from affexp.study.lookup import recorded_readings
from affexp.study.shards import own_shards
from tests.support.counting import Counting, CountingReader, assert_belongs, texts_of, values
from tests.support.permissions import read_only
from tests.support.reading import random_corpus

CORPORA = st.lists(st.lists(st.integers(0, 40), min_size=1, max_size=30), min_size=2, max_size=4)
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="forks, to spare the imports")


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(extraction, "SHARD_ITEMS", 8)
    monkeypatch.setattr(extraction, "_WAIT_SECONDS", 0.01)


def note_whole_checks(monkeypatch):
    """The shards that are read whole from now on, as by a new process."""
    mapped._opened.cache_clear()
    digests, checked = Entry.digests, set()

    def noting(entry, part):
        checked.update({part} if part.startswith("v2-") else ())
        return digests(entry, part)

    monkeypatch.setattr(Entry, "digests", noting)
    return checked


def bare(layers, **more):
    return {"protocol": "bare", "analysis": {"layers": layers} | more}


@given(CORPORA, st.sampled_from(["float32", "bfloat16"]), st.sampled_from(["score", "generate"]))
def test_any_sequence_of_corpora_equals_cold_reads(counting, corpora, dtype, answer):
    cache, known = Cache.temporary(), set()
    options = {"dtype": dtype, "protocol": {"answer": answer}}
    for texts in map(texts_of, corpora):
        warm, read = counting.read(texts, cache=cache, **options)
        assert sorted(read) == sorted(set(texts) - known)
        known |= set(texts)
        assert_belongs(warm, texts)
    cold, _ = counting.read(texts, cache=Cache.temporary(), **options)
    for name in ("prompt", "notices", "provenance", "written", "answers", "raw_answers"):
        np.testing.assert_equal(getattr(warm, name), getattr(cold, name), name)
    np.testing.assert_array_equal(warm.scores.debiased, cold.scores.debiased)
    assert warm.prompt.startswith("<s>") and f"{texts[0]}" in warm.prompt
    assert warm.written == (tuple(map(str.upper, texts)) if answer == "generate" else None)


def test_cut_texts_are_counted_among_this_corpus_with_their_copies(counting):
    counting.read(texts_of(range(40)))
    assert counting.read(texts_of([7, 1, 7]))[0].notices[0].startswith("2 texts were cut")
    assert not counting.read(texts_of([1, 2]))[0].notices


def test_the_estimate_counts_what_remains(counting, capsys):
    counting.read(texts_of(range(20)))
    assert len(counting.extraction(texts_of([*range(30), 29])).unread()) == 10
    counting.read(texts_of(range(30)))
    assert "Reading 10 texts adds 800 bytes" in capsys.readouterr().err


def test_small_additions_are_merged_under_a_run_that_is_open(counting):
    options = {"dtype": "bfloat16", "protocol": {"answer": "generate"}}
    early, _ = counting.read(texts_of([0]), **options)
    for count in range(2, 36):
        last, read = counting.read(texts := texts_of(range(count)), **options)
        assert read == texts[-1:]
    sizes = [len(shard.hashes) for shard in own_shards(counting.extraction(texts, **options).entry)]
    assert sizes == [8, 8, 8, 8, 1, 1, 1]
    assert_belongs(early, texts[:1])
    assert_belongs(last, texts)
    assert last.written == tuple(map(str.upper, texts))


def test_only_the_shards_that_a_corpus_uses_are_checked(counting, monkeypatch):
    counting.read(texts_of(range(80)))
    checked = note_whole_checks(monkeypatch)
    assert_belongs(counting.read(texts_of([70, 3]))[0], texts_of([70, 3]))
    assert len(checked) == 2


def test_a_later_process_checks_only_the_layers_that_it_loads(counting, monkeypatch, capsys):
    monkeypatch.setattr(mapped, "_LARGE_BYTES", 0)
    counting.read(texts := texts_of(range(20)))
    path = min(counting.extraction(texts).entry.folder.glob("*.safetensors"))
    # A failing disk changes the content, and not the file's times.
    status, fstat = path.stat(), os.fstat
    good = values(texts[:8], 2)
    path.write_bytes(path.read_bytes().replace(good.tobytes(), (good + 1).tobytes()))
    monkeypatch.setattr(os, "fstat", lambda n: status if fstat(n)[1] == status[1] else fstat(n))
    checked = note_whole_checks(monkeypatch)

    found, read = counting.read(texts)
    np.testing.assert_array_equal(found.layer(1), values(texts, 1))
    assert not checked and not read
    with pytest.raises(AffexpError, match="read them again"):
        found.layer(2)
    assert capsys.readouterr().err.count("is damaged") == 1
    monkeypatch.setattr(os, "fstat", fstat)
    found, read = counting.read(texts)
    assert read == texts[:8]
    assert_belongs(found, texts)


def test_asking_for_a_layer_that_cannot_exist_is_not_taken_for_damage(counting):
    found, _ = counting.read(texts := texts_of(range(5)))
    with pytest.raises(KeyError):
        found.layer(-1)
    assert_belongs(found, texts)


def test_derived_results_follow_the_readings_and_not_only_the_texts(counting):
    first, _ = counting.read(texts := texts_of(range(20)))
    counting.read(texts_of(range(30)))
    assert counting.read(texts)[0].key == first.key
    recorded = first.provenance["readings_key"]
    assert recorded_readings(recorded, texts, 3, Cache(), lambda: False)[1] == first.key
    shutil.rmtree(counting.extraction(texts).entry.folder)
    again, _ = counting.read(texts)
    assert again.key != first.key and again.provenance == first.provenance


@pytest.mark.parametrize("large", [0, 2**23])
@pytest.mark.parametrize("place", [0, 20, -200, -1])
def test_a_damaged_shard_costs_its_own_texts_and_one_notice(
    counting, capsys, monkeypatch, place, large
):
    monkeypatch.setattr(mapped, "_LARGE_BYTES", large)
    texts = texts_of(range(20))
    counting.read(texts)
    path = sorted(counting.extraction(texts).entry.folder.glob("*.safetensors"))[1]
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.unlink()
    path.write_bytes(content)
    found, read = counting.read(texts[::-1])
    assert sorted(read) == sorted(texts[8:16]) and not path.exists()
    assert_belongs(found, texts[::-1])
    assert capsys.readouterr().err.count("is damaged") == 1


def test_a_disk_that_loses_what_is_written_ends_the_reading(counting, monkeypatch):
    monkeypatch.setattr(extraction, "write_shard", lambda *_: None)
    with pytest.raises(AffexpError, match="cannot be read back"):
        counting.read(texts_of(range(3)))


def test_a_read_only_cache_serves_subsets_and_counts_what_it_lacks(counting):
    counting.read(texts_of(range(20)))
    with read_only(Cache().root):
        assert_belongs(counting.read(texts_of([19, 2]))[0], texts_of([19, 2]))
        with pytest.raises(AffexpError, match="lacks the readings of 2 of the 22 texts"):
            counting.read(texts_of(range(22)))


def test_a_run_without_answers_reads_as_deep_as_it_needs_and_a_later_one_deeper(counting):
    texts = texts_of(range(10))

    def stored():
        entry = counting.extraction(texts, **bare(0)).entry
        return [shard.layout.layers for shard in own_shards(entry)]

    assert counting.read(texts, **bare([0, -2]))[0].depth == 3 and stored() == [2, 2]
    assert counting.read(texts, **bare(0))[1] == []
    assert counting.read(texts[:3], **bare(-1))[1] == texts[:3]
    steered = bare(0, steps=["steering"]) | {"steering": {"layers": [2]}}
    assert counting.read(texts[:5], **steered)[1] == texts[3:5]
    deep, read = counting.read(texts, **bare("all"))
    assert read == texts[5:]
    assert_belongs(deep, texts)
    assert_belongs(counting.read(texts, analysis={"layers": 0})[0], texts)
    assert counting.seen == texts, "an answer needs every layer, so one pass gave them all"


def test_threads_that_ask_for_unread_layers_cause_one_more_pass(counting):
    texts = texts_of(range(20))
    found, _ = counting.read(texts, **bare(0))
    with ThreadPoolExecutor(4) as pool:
        for index, layer in enumerate(pool.map(found.layer, [0, 1, 2] * 4)):
            np.testing.assert_array_equal(layer, values(texts, index % 3))
    assert counting.seen == texts * 2


def test_a_real_pass_stops_early_and_a_result_still_gives_any_layer(
    tiny_model, tmp_path, monkeypatch
):
    model = shutil.copytree(tiny_model("llama"), tmp_path / "model")
    corpus = random_corpus(12)
    frame = pd.DataFrame({"text": corpus.texts, "label": np.array(corpus.labels)[corpus.gold]})
    forward, ran = LlamaDecoderLayer.forward, set()

    def noting(self, *args, **kwargs):
        ran.add(self.self_attn.layer_idx)
        return forward(self, *args, **kwargs)

    def analyse(cache, layers):
        monkeypatch.setenv("AFFEXP_CACHE", str(tmp_path / cache))
        return affexp.analyse(frame, model, **bare(layers, steps=[]))

    whole = analyse("whole", "all").activations(-1)
    monkeypatch.setattr(LlamaDecoderLayer, "forward", noting)
    # The trial before the first text takes the whole model.
    read = Reader.read
    monkeypatch.setattr(Reader, "read", lambda *arguments: ran.clear() or read(*arguments))
    outcome = analyse("shallow", 0).outcome
    assert ran == {0}
    np.testing.assert_allclose(affexp.Result(outcome).activations(-1), whole, atol=1e-5)

    result = analyse("edited", 0)
    with (model / "config.json").open("a") as config:
        config.write("\n")
    for one in (result, affexp.Result(result.outcome)):
        assert one.activations(0).shape == whole.shape
        with pytest.raises(AffexpError, match=r"with that layer in analysis\.layers"):
            one.activations(-1)


class Log:
    """A list of texts that processes share."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def extend(self, texts):
        with self.path.open("a") as file:
            file.write("".join(f"{text}\n" for text in texts))
        time.sleep(0.02)

    def texts(self):
        return self.path.read_text().splitlines()


def started(job, *arguments):
    process = multiprocessing.get_context("fork").Process(target=job, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(60)
    return process.exitcode


@needs_fork
def test_processes_with_overlapping_corpora_read_each_text_once(counting, tmp_path):
    shared = Counting(counting.folder, Log(tmp_path / "log"))
    corpora = [range(60), range(60), range(79, 19, -1), range(0, 100, 3)]

    def job(texts):
        assert_belongs(shared.extraction(texts).readings(), texts)

    jobs = [started(job, texts_of(numbers)) for numbers in corpora]
    assert list(map(exit_code, jobs)) == [0] * 4
    assert sorted(shared.seen.texts()) == sorted(texts_of(set().union(*corpora)))


@needs_fork
def test_a_stuck_job_holds_up_only_its_own_claim_and_a_killed_one_nothing(
    counting, tmp_path, monkeypatch
):
    texts, stuck = texts_of(range(30)), multiprocessing.get_context("fork").Event()

    def doomed():
        read = CountingReader.read

        def stick(self, some, *_):
            if some[0] == texts[8]:
                stuck.set()
                time.sleep(60)
            return read(self, some)

        CountingReader.read = stick
        counting.read(texts)

    process = started(doomed)
    assert stuck.wait(60)
    assert counting.read(texts_of([0, 99]))[1] == texts_of([99])
    with monkeypatch.context() as second_process:
        second_process.setattr(extraction, "process_share", lambda: (1, 2))
        counting.extraction(texts).read_share()
    assert counting.seen[1:] == texts[16:]

    os.kill(process.pid, signal.SIGKILL)
    exit_code(process)
    folder = counting.extraction(texts).entry.folder
    (folder / ".tmpAbC").touch()
    os.utime(folder / ".tmpAbC", (0, 0))
    found, read = counting.read(texts)
    assert read == texts[8:16]
    assert_belongs(found, texts)
    assert not [*folder.glob("claim-*"), *folder.glob(".tmp*")]

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.analyses.answers import zero_shot
from affexp.data.corpus import Corpus
from affexp.errors import Undefined
from affexp.lm.reader import Reader
from affexp.settings import make_settings
from affexp.study import extraction
from affexp.study.matching import matched
from affexp.study.prompted import PromptedModel
from affexp.study.scores import label_bias
from affexp.study.shards import from_half, to_half
from affexp.study.stages import Study
from affexp.study.unmatched import AnswerWatch, unmatched_notice
from tests.support.reading import random_corpus

CORPUS = random_corpus(90)


@pytest.fixture
def study(tiny_model, monkeypatch):
    monkeypatch.setattr(extraction, "SHARD_ITEMS", 32)

    def build(corpus=CORPUS, model=None, **sections):
        chosen = {"name": tiny_model("llama")} | (model or {})
        return Study(make_settings(model=chosen, **sections), corpus)

    return build


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_cache_returns_what_was_read(study, dtype):
    built = study(model={"dtype": dtype})
    direct = built.prompted.reader().read(CORPUS.texts[32:64])
    np.testing.assert_allclose(built.readings.layer(2)[32:64], direct.features[2], rtol=5e-4)
    np.testing.assert_array_equal(built.readings.scores.raw[32:64], direct.scores)


def test_only_what_decides_a_reading_changes_its_key(study):
    key = study().extraction.key
    relabelled = replace(CORPUS, gold=CORPUS.gold[::-1])
    same = [
        study(seed=3, analysis={"distance": "cosine"}),
        study(protocol={"folds": 3, "debias": False, "standardize": False}),
        study(model={"batch_tokens": 64, "device": "cpu"}),
        study(relabelled),
    ]
    assert {one.extraction.key for one in same} == {key}
    changes = {"pooling": "last", "site": "mlp", "seed": 1, "label_orders": 2, "answer": "generate"}
    changes |= {"max_text_tokens": 5, "cue_in_reply": False}
    different = [study(protocol={name: value}) for name, value in changes.items()]
    different.append(study(protocol={"answer": "first_token"}))
    different += [study(prompt=one) for one in ("spanish", {"chat": False}, {"cue": "Feeling:"})]
    different += [
        study(model=one)
        for one in ({"dtype": "float16"}, {"quantization": "8bit"}, {"weights": "random"})
    ]
    different.append(study(random_corpus(90, seed=1)))
    assert len({key, *(one.extraction.key for one in different)}) == len(different) + 1


def test_reading_resumes_and_then_loads_no_model(study, monkeypatch):
    first = study()
    expected = first.readings.layer(1)
    entry = first.extraction.entry
    entry.discard(entry.parts()[2])
    read, counts = Reader.read, []
    monkeypatch.setattr(
        Reader, "read", lambda self, texts, *_: counts.append(len(texts)) or read(self, texts)
    )
    np.testing.assert_array_equal(study().readings.layer(1), expected)
    assert counts == [26]
    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
    assert study().readings.seconds == 0


def test_debiasing_removes_each_orders_mean_score(study):
    readings = study().readings
    debiased = readings.scores.raw.copy()
    for order in range(8):
        debiased[readings.scores.orders == order] -= debiased[readings.scores.orders == order].mean(
            axis=0
        )
    np.testing.assert_array_equal(readings.answers, debiased.argmax(axis=1))
    np.testing.assert_array_equal(
        study(protocol={"debias": False}).readings.answers, readings.raw_answers
    )
    assert (readings.answers != readings.raw_answers).any()


def test_an_order_with_one_item_or_none_takes_the_corpus_mean():
    scores = np.array([[1.0], [3.0], [8.0]])
    assert label_bias(scores, np.array([0, 0, 1]), 3).ravel().tolist() == [2, 4, 4]


def test_cut_texts_are_counted(study):
    corpus = Corpus.of(["so", "so " * 30, "well " * 30], ["a", "b", "b"])
    assert "2 texts were cut" in study(corpus, protocol={"max_text_tokens": 9}).readings.notices[0]


def test_answers_that_name_no_label_are_reported_early_and_on_cached_runs(study, monkeypatch):
    monkeypatch.setattr(extraction, "SHARD_ITEMS", 1024)
    seen = []
    monkeypatch.setattr("affexp.study.unmatched.say", seen.append)
    sections = {"protocol": {"preset": "paper", "max_new_tokens": 2}, "prompt": {"chat": True}}
    fresh = study(**sections).readings
    (early,) = seen
    assert 24 <= int(early.split()[4]) < 48 and "The model wrote" in early

    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
    cached = study(**sections)
    (notice,) = cached.readings.notices
    assert "of 90 answers name no label" in notice and "Or set protocol.cue_in_reply" in notice
    assert any(repr(text) in notice for text in fresh.written)
    assert tuple(zero_shot.analyse(cached).tables["predictions"]["written"]) == fresh.written
    with pytest.raises(Undefined, match="answer=score") as reason:
        _ = cached.selection
    assert "class" not in str(reason.value)


def test_the_remedy_fits_the_cause_and_matching_answers_pass_in_silence(study, capsys):
    question = study().prompted.question
    marked, other = (
        unmatched_notice([-1, -1, 0], [said, said, "anger"], question, "Text. Emotion:")
        for said in (" **joy**", " The text")
    )
    assert "answer=generate" in marked and "answer=generate" not in other
    silent = unmatched_notice([-1, -1], ["", " "], replace(question, chat=False), "Emotion:")
    assert "example: nothing." in silent and "prompt.chat=true" in silent
    assert "prompt.chat" not in marked + other and "anger" not in marked
    AnswerWatch(question, "")([0, -1] * 20, ["anger", "x"] * 20)
    assert not capsys.readouterr().err


def test_shards_without_the_written_text_stay_valid(study, monkeypatch):
    protocol = {"answer": "generate", "max_new_tokens": 2}
    first = study(protocol=protocol)
    whole, entry = first.readings, first.extraction.entry
    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
    found = []
    for part in entry.parts():
        entry.write(part, {k: v for k, v in entry.read(part).items() if k != "written"})
        found.append(study(protocol=protocol).readings)
    assert found[0].written == (None,) * 32 + whole.written[32:]
    assert found[-1].written is None and "name no label" in found[-1].notices[0]
    np.testing.assert_array_equal(found[-1].answers, whole.answers)


@given(st.integers(-20, 30), st.integers(0, 99))
def test_sixteen_bits_hold_any_magnitude(power, seed):
    values = (np.random.default_rng(seed).normal(size=(4, 50)) * 10.0**power).astype("f4")
    values[0] = 0
    np.testing.assert_allclose(from_half(*to_half(values)), values, rtol=2**-11)


def test_matched_models_share_their_classes_and_counts(study, tiny_model):
    models = [tiny_model("llama"), tiny_model("gpt2")]
    analysis = {"match_models": models, "items": "correct", "min_class_count": 5}
    studies = [study(model={"name": name}, analysis=analysis) for name in models]
    sizes = [[len(items) for items in one.selection.members] for one in studies]
    first, second = (matched(one).selection for one in studies)
    assert sizes[0] != sizes[1]
    assert first.classes == second.classes
    assert {len(items) for items in first.members + second.members} == {min(sizes[0] + sizes[1])}

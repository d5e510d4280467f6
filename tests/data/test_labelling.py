import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.data.sources import from_frame
from affexp.errors import AffexpError
from tests.support.sources import items_of, section


def corpus_of(labels, **keys):
    frame = pd.DataFrame({"text": [f"t{index}" for index in range(len(labels))], "label": labels})
    return from_frame(frame, section("dataset", **keys))


def classes_of(labels, **keys):
    return [label for _, label in items_of(corpus_of(labels, **keys))]


def test_numbers_take_their_names_however_they_are_written(tmp_path):
    (tmp_path / "names.txt").write_text("Joy\r\nfear\r\n")
    for names in (["joy", "fear"], str(tmp_path / "names.txt")):
        written = [0, 1.0, "1.0", " 1", "1e+00", [0], "[1]"]
        assert classes_of(written, label_names=names) == ["joy", *["fear"] * 4, "joy", "fear"]


def test_a_map_merges_and_drops_after_naming():
    corpus = corpus_of(
        [0, 1, 2, 3, 3],
        label_names=["joy", "glee", "fear", "other"],
        label_map={"GLEE": "Joy", "other": None},
    )
    assert [label for _, label in items_of(corpus)] == ["joy", "joy", "fear"]
    assert "2 rows whose label dataset.label_map drops" in corpus.notices[0]
    assert classes_of([1, 2], label_map={"1": "joy", "2": "fear"}) == ["joy", "fear"]


def test_rows_with_several_labels_are_counted_and_left_out():
    several = ["joy, fear", "awe|joy", ["a", "b"], "['a', 'b']", "3,17", "[3 17]"]
    corpus = corpus_of(["joy", "calm, at ease", "['fear']", *several])
    assert corpus.labels == ("calm, at ease", "fear", "joy")
    assert "6 rows with several labels" in corpus.notices[0]


def test_likely_slips_are_pointed_out():
    alike, missing = corpus_of(["joy", "joy.", "NA", "ｊｏｙ"]).notices
    assert "'joy', 'joy.' are separate" in alike
    assert "'na' is a class" in missing
    assert "no item has label 0 (a)" in corpus_of([1, 2], label_names=["a", "b", "c"]).notices[0]


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        ([0, 1], {}, "dataset.label_names"),
        ([0, 1, "joy"], {}, "include numbers"),
        ([1, 2], {"label_names": ["a", "b"]}, "position 1: the label '2' has no name"),
        ([0, -1], {"label_names": ["a", "b"]}, "'-1' has no name"),
        ([0, 1, "#DIV/0!"], {"label_names": ["a", "b"]}, "has no name"),
        (["joy", "JOY "], {}, "At least two classes"),
        (["joy", "fear"], {"label_map": {"joi": "fear"}}, "joi, which no item has"),
        (["joy", "fear"], {"label_map": {"joy": "a", "Joy": "b"}}, "one name or null"),
        ([f"c{index}" for index in range(201)], {}, "201 classes"),
        (["joy", "x" * 201], {}, "201 characters"),
    ],
)
def test_bad_labels_are_refused(labels, keys, message):
    with pytest.raises(AffexpError, match=message):
        corpus_of(labels, **keys)


@given(st.lists(st.sampled_from("abc"), max_size=30), st.integers(1, 6), st.integers(0, 9))
def test_the_cap_keeps_the_order_and_ignores_other_classes(labels, cap, seed):
    labels, keys = [*"abc", *labels], {"max_per_class": cap, "seed": seed}
    kept = items_of(corpus_of(labels, **keys))
    assert kept == [item for item in items_of(corpus_of(labels)) if item in kept]
    assert sum(label == "b" for _, label in kept) == min(cap, labels.count("b"))
    others = corpus_of(labels, label_map={"a": None, "b": "z"}, **keys)
    assert list(others.texts) == [text for text, label in kept if label != "a"]


def test_the_seed_picks_the_sample():
    samples = [corpus_of([*"ab"] * 50, max_per_class=5, seed=seed).texts for seed in (0, 0, 1)]
    assert samples[0] == samples[1] != samples[2]


@pytest.mark.parametrize(
    "content",
    [
        "2\tfear\t\n1\tquiet joy\t\n",
        "nr,mood\n1.0,quiet joy\n2.0,fear\n",
        '"quiet joy";1\n"fear";2\n',
        "1: quiet joy\n\n2: fear\n",
        "id name\n1 quiet joy\n2 fear",
        "unused\nquiet joy\nfear",
        '{"2": "fear",\n"1": "quiet joy"}',
        '{"fear": 2, "quiet joy": 1}',
        '{"layers": 2, "id2label": {"1": "quiet joy", "2": "fear"}}',
    ],
)
def test_the_numbers_in_a_file_of_names_count(saved, content):
    assert classes_of([1, 2], label_names=str(saved(content, "names.txt"))) == ["quiet joy", "fear"]


def test_names_may_start_with_numbers(saved):
    names = str(saved("1 star\n2 stars\n3 stars\n", "names.txt"))
    assert classes_of([0, 2], label_names=names) == ["1 star", "3 stars"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,joy\n0,fear\n", "number 0 twice"),
        ('{"0": "joy", "0": "fear"}', "number 0 twice"),
        ("0,joy\nfear\n", "line 2: expected a number and a name"),
        ("id,name\n", "fewer than two names"),
        ("0,\n1,\n", "may not be empty"),
        ("joy\n\nfear\n", "may not be empty"),
        ('{"0": "joy",', "cannot read this JSON"),
    ],
)
def test_a_file_of_names_in_doubt_is_refused(saved, content, message):
    with pytest.raises(AffexpError, match=message):
        corpus_of([0, 1], label_names=str(saved(content, "names.txt")))


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["Spaß", "SPASS", "Ärger"], ("spaß", "ärger")),
        (["ΘΥΜΟΣ", "θυμός", "Φόβος"], ("θυμός", "φόβος")),
        (["SEVİNÇ", "sevinç", "KIZGIN", "kızgın"], ("kızgın", "sevinç")),
        (["SEVİNÇ", "KIZGIN"], ("kızgın", "sevinç")),
        (["PRIDE", "Irritation"], ("irritation", "pride")),
    ],
)
def test_labels_keep_their_own_spelling_in_lower_case(written, labels):
    assert corpus_of(written).labels == labels


def test_given_names_keep_their_spelling_too():
    keys = {"label_names": ["Spaß", "Süß"], "label_map": {"SÜSS": "Größe"}}
    assert classes_of([0, 1], **keys) == ["spaß", "größe"]


def test_labels_that_are_joined_never_silently_make_a_class():
    several = ["0 1", "4 4", "sadness,pride", "joy fear", "joy/fear", "awe awe"]
    corpus = corpus_of(["joy", "fear", "quiet joy", "ira|miedo", "anger/disgust", *several])
    assert corpus.labels == ("anger/disgust", "fear", "ira|miedo", "joy", "quiet joy")
    assert "6 rows with several labels" in corpus.notices[0]
    assert "one class: 'anger/disgust', 'ira|miedo'." in corpus.notices[1]

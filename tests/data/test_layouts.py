"""Corpora in the layouts that public ones have."""

from pathlib import Path

import openpyxl
import pytest

from affexp.data import limits
from affexp.data.sources import load_source
from affexp.data.unlabelled import neutral_texts
from affexp.errors import AffexpError
from tests.support.sources import items_of, load, section

ITEMS = [("we won at last", "joy"), ("the bus is late", "anger")]
BODY = "we won at last,joy\nthe bus is late,anger\n"
BY_PLACE = {"text_column": "column1", "label_column": "column2"}


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("id,text,Anger,fear,joy\n7,we won at last,,,1\n8,the bus is late,1.00E+00,,0\n", {}),
        (
            "text,spam,anger,joy\nwe won at last,1,False,True\nthe bus is late,0,x,\n",
            {"label_columns": ["joy", "anger"]},
        ),
        ("text,Sentiment,Emotion\nwe won at last,good,joy\nthe bus is late,bad,anger\n", {}),
        (BODY.replace(",", ";"), {}),
        ("joy\twe won at last\nanger\tthe bus is late\n", {}),
        (BODY, BY_PLACE),
        (f"text,label\n{BODY}", BY_PLACE),
        (f"Title\nSentence,Emotion\n{BODY}Sentence,Emotion\n", BY_PLACE),
        (f"words,label\n{BODY}", BY_PLACE),
        (f"text,label\n{BODY}", {"text_column": "column1"}),
        (f"text,kind\n{BODY}", {"label_column": "column2"}),
    ],
)
def test_layouts_give_the_same_items(saved, content, keys):
    assert items_of(load("file", saved(content), **keys)) == ITEMS


def test_a_first_row_with_a_usual_name_as_its_label_is_an_item(saved):
    path = saved("a,feeling\nb,fact\nc,feeling\n")
    assert load("file", path, **BY_PLACE).texts == ("a", "b", "c")


def test_one_hot_rows_without_exactly_one_label_are_counted(saved):
    corpus = load("file", saved("text,joy,fear\na,1,0\nb,1,1\nc,0,\nd,0,1\ne,1,1\n"))
    assert items_of(corpus) == [("a", "joy"), ("d", "fear")]
    assert "1 row with no label" in corpus.notices[1]
    assert "2 rows with several labels" in corpus.notices[2]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("text,spam,joy,fear\na,1,1,0\n", {}, r"label_columns=\[joy,fear\]', and add any of spam"),
        ("text,joy,fear\na,3,0\nb,0,1\n", {}, r"rating_columns=\[joy,fear\]"),
        ("text,ira,miedo\na,1,0\nb,0,1\n", {}, "dataset.label_columns"),
        ("text,a,b\nx,1,0\ny,2,0\n", {"label_columns": ["a", "b"]}, "line 3: the column 'a' holds"),
        ("text,a\nx,1\n", {"label_columns": ["a"], "label_column": "a"}, "not both"),
        (f"text,label\n{BODY}label,text\njoy,c\n", {}, "line 4: this is a second header"),
        (f"text,label\n{BODY}Emotion,Sentence\njoy,c\n", {}, "line 4: this is a second header"),
        (f"my words,kind\n{BODY}", {}, "Its columns: my words, kind.*column1, column2"),
        (",".join(f"c{n}" for n in range(45)), {}, "c43, c44. Name"),
    ],
)
def test_layouts_in_doubt_are_refused(saved, content, keys, message):
    with pytest.raises(AffexpError, match=message):
        load("file", saved(content), **keys)


def test_a_second_header_in_a_workbook_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in [("text", "label"), *ITEMS, ("label", "text"), ("joy", "c")]:
        book.active.append(row)
    book.save(tmp_path / "c.xlsx")
    with pytest.raises(AffexpError, match="row 4: this is a second header"):
        load("file", tmp_path / "c.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "count"),
    [
        ("c.csv", "text,label\nwe won at last,joy\na,b,joy\nc\nthe bus is late,anger", "s 3, 4"),
        ("c.csv", f'text,label\n"a" b,joy\n"open,joy\n{BODY}', "s 2, 3"),
        ("c.tsv", f'text,label\n"a,b,joy\n{BODY}c\n'.replace(",", "\t"), "s 2, 5"),
        (
            "c.jsonl",
            '{"text": \n{"text": "we won at last", "label": "joy"}\n[]\n'
            '{"text": "the bus is late", "label": "anger"}',
            "s 1, 3",
        ),
    ],
)
def test_bad_rows_are_counted_and_skipped_on_request(saved, name, content, count):
    path = saved(content, name)
    with pytest.raises(AffexpError, match=rf"2 bad rows \(line{count}\).*dataset.bad_rows=skip"):
        load("file", path)
    corpus = load("file", path, bad_rows="skip")
    assert items_of(corpus) == ITEMS
    assert f"left out 2 bad rows (line{count})" in corpus.notices[-1]


def test_no_part_of_a_skipped_row_becomes_an_item(saved):
    corpus = load("file", saved(f'text,label\n"one\ntwo, three"\n{BODY}'), bad_rows="skip")
    assert items_of(corpus) == ITEMS
    assert "1 bad row over 2 lines" in corpus.notices[0]


def test_control_characters_become_what_they_stood_for(saved):
    corpus = load("file", saved("text,label\nCafé\x92s \x93x\x94,joy\nItâ\x80\x99s,fear\né,joy\n"))
    assert corpus.texts == ("Café’s “x”", "It’s", "é")
    assert "Mended 2 text" in corpus.notices[0]


def test_a_size_is_given_in_a_unit_that_shows_it(saved, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 1000)
    with pytest.raises(AffexpError, match=r"holds 2\.50 kB, and the limit is 1\.0 kB"):
        load("file", saved("x" * 2500))


@pytest.mark.parametrize("name", ["file", "hub", "features"])
@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@127.0.0.1/c.csv",
        "https://127.0.0.1/hunter2/c.csv?sig=hunter2",
        Path("https://hunter2@127.0.0.1/c.csv"),
    ],
)
def test_a_url_is_refused_and_never_repeated(name, url):
    with pytest.raises(AffexpError, match=r"^dataset\.path is a URL") as refusal:
        load(name, url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("demo", {"text_column": "a"}),
        ("goemotions", {"label_columns": ["a"]}),
        ("emobank", {"rating_columns": "a"}),
        ("stories", {"group_column": "a"}),
        ("features", {"label_column": "a"}),
        ("hub", {"bad_rows": "skip"}),
    ],
)
def test_a_key_that_the_source_would_ignore_is_refused(name, keys):
    with pytest.raises(AffexpError, match=f"dataset={name} does not use dataset.{min(keys)}"):
        load(name, **keys)


def test_messages_name_the_section_and_leave_the_user_s_words_alone(saved):
    def transfer(**keys):
        return load_source(section("transfer", **keys), section="transfer")

    path = str(saved(f"text,label\n{BODY}a,b,c\nd,joy\n"))
    with pytest.raises(AffexpError, match=r"dataset\.bad_rows=skip"):
        load("file", path)
    for keys, message in [
        ({}, r"^transfer\.path is not set"),
        ({"name": "demo", "path": path}, r"^transfer\.name=demo does not use transfer\.path"),
        ({"path": path}, r"transfer\.bad_rows=skip"),
        ({"path": path, "text_column": "dataset.x"}, r"'dataset\.x'.*transfer\.text_column"),
        ({"name": "demo", "label_map": {"dataset.x": "a"}}, r"^transfer\.label_map names dataset"),
    ]:
        with pytest.raises(AffexpError, match=message):
            transfer(**keys)
    assert load("file", path, bad_rows="skip").notices[0].count("dataset.bad_rows") == 1
    notices = transfer(path=path, bad_rows="skip", max_per_class=1, mask_emotion_words=True).notices
    assert [notice.count("transfer.") for notice in notices] == [1, 1, 1]


def test_the_user_s_neutral_texts(saved):
    path = saved("It is noon, roughly.\n\nThe door is oak.\n", "neutral.txt")
    assert neutral_texts(str(path)) == ("It is noon, roughly.", "The door is oak.")
    with pytest.raises(AffexpError, match=r"vectors\.neutral: there is no file"):
        neutral_texts(f"{path}x")

import numpy as np
import pandas as pd
import pytest

from affexp.data.sources import from_arrays, from_frame
from affexp.errors import AffexpError
from tests.support.sources import load, section


def table(writers=20, each=6):
    items = np.arange(writers * each)
    return pd.DataFrame(
        {
            "text": [f"text {item}" for item in items],
            "label": np.where(items % 2, "joy", "fear"),
            "writer": [f"secret{99999 - item // each}" for item in items],
        }
    )


def corpus_of(frame, **keys):
    return from_frame(frame, section("dataset", name="file", group_column="writer", **keys))


def test_writers_are_numbered_by_first_use_whatever_the_source(tmp_path):
    frame = table()
    frame[:50].to_csv(tmp_path / "a.csv", index=False)
    frame[50:].to_parquet(tmp_path / "b.parquet")
    paths = [str(tmp_path / "a.csv"), str(tmp_path / "b.parquet")]
    for corpus in (corpus_of(frame), load("file", paths, group_column="Writer")):
        assert corpus.groups.tolist() == (np.arange(120) // 6).tolist()
        assert corpus.digest == load("file", paths).digest
        assert "20 groups" in corpus.notices[-1] and "secret" not in str(corpus.notices)


def test_a_hub_data_set_has_groups(tmp_path):
    pytest.importorskip("datasets").Dataset.from_pandas(table()).save_to_disk(tmp_path / "set")
    groups = load("hub", tmp_path / "set", group_column="writer").groups
    assert groups.tolist() == (np.arange(120) // 6).tolist()


def test_groups_follow_the_rows_that_stay():
    frame = table()
    frame.loc[3, "text"], frame.loc[8, "label"] = "", None
    corpus = corpus_of(frame, max_per_class=30)
    writers = corpus.origins.rows // 6
    assert corpus.groups.tolist() == pd.factorize(writers)[0].tolist()


def test_copies_join_writers_in_a_chain_and_an_empty_cell_stands_alone():
    frame = table()
    frame.loc[[6, 12, 118], "text"] = ["TEXT  0", "text 7", "text 20"]
    frame.loc[[116, 117, 118, 119], "writer"] = [None, "", None, " "]
    groups = corpus_of(frame).groups
    assert groups[:24].tolist() == [0] * 18 + [1] * 6
    assert groups[114:].tolist() == [17, 17, 18, 19, 1, 20]


def test_a_stock_phrase_chains_no_writers_but_a_rare_copy_still_joins_two():
    frame = table()
    frame.loc[::6, "text"] = "Thanks!"
    frame.loc[7, "text"] = "text 1"
    corpus = corpus_of(frame)
    assert corpus.groups.tolist() == np.maximum(np.arange(120) // 6 - 1, 0).tolist()
    assert "Copies of 1 of 100 distinct" in corpus.notices[-1]


def test_a_chain_of_rare_copies_makes_no_giant_group():
    frame = table(writers=40, each=10)
    frame.loc[10::10, "text"] = frame["text"][1:391:10].to_numpy()
    groups = corpus_of(frame).groups
    assert not np.ptp(groups.reshape(40, 10), axis=1).any()
    assert 400**2 / (np.bincount(groups) ** 2).sum() >= 20


def test_an_id_for_each_row_leaves_copies_together():
    frame = table(writers=60, each=1).assign(text=[f"text {item // 6}" for item in range(60)])
    assert corpus_of(frame).groups.tolist() == (np.arange(60) // 6).tolist()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (table().drop(columns="writer"), r"no column 'writer'.*dataset\.group_column=NAME"),
        (table().assign(writer=None), "empty for every item"),
        (table().assign(text=list("abcdef") * 20), "no fold can hold out both"),
    ],
)
def test_groups_that_cannot_serve_are_refused(frame, message):
    with pytest.raises(AffexpError, match=message):
        corpus_of(frame)


@pytest.mark.parametrize("name", ["demo", "goemotions", "features", "eeg"])
def test_a_source_without_columns_refuses_the_key(name):
    with pytest.raises(AffexpError, match=r"does not use dataset\.group_column"):
        load(name, group_column="writer")


def test_vectors_take_texts_and_groups_from_arrays_and_files(tmp_path):
    vectors, labels = np.random.default_rng(0).normal(size=(8, 3)), ["joy", "fear"] * 4
    vectors[2] = vectors[1]
    texts = ["a", "A ", "b", "c", "", "", "d", "e"]
    found = from_arrays(vectors, labels, None, section("dataset"), texts)
    assert (found.groups.tolist(), found.grouped) == ([0, 0, 0, 1, 2, 3, 4, 5], False)
    groups = [np.nan] * 6 + [7, 7]
    np.savez(tmp_path / "x.npz", features=vectors, labels=labels, texts=texts, groups=groups)
    given = from_arrays(vectors, labels, None, section("dataset"), texts, pd.array(groups, "Int64"))
    for found in (given, load("features", tmp_path / "x.npz")):
        assert (found.groups.tolist(), found.grouped) == ([0, 0, 0, 1, 2, 3, 4, 4], True)
        assert found.texts == tuple(map(str.strip, texts))


@pytest.mark.parametrize(
    ("keys", "given", "message"),
    [
        ({}, {"texts": ["a"]}, "`texts` has shape"),
        ({}, {"texts": ["a", "\ud83d"]}, "item 1 holds half of a character"),
        ({}, {"groups": "ab"}, "`groups` has shape"),
        ({"group_column": "writer"}, {}, "Give the groups as `groups`"),
    ],
)
def test_bad_texts_and_groups_are_refused(keys, given, message):
    dataset = section("dataset", name="features", **keys)
    with pytest.raises(AffexpError, match=message):
        from_arrays(np.eye(2), ["joy", "fear"], None, dataset, **given)

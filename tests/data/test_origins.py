import json

import numpy as np
import pandas as pd
import pytest

from affexp.cache import Cache
from affexp.data.sources import from_arrays, from_frame
from affexp.data.unlabelled import read_texts
from affexp.study.columns import load_columns, store_columns
from tests.support.sources import load, section

FRAME = pd.DataFrame(
    {
        "user": [f"{index:03d}" for index in range(12)],
        "text": ["" if index == 1 else f"text\n{index}" for index in range(12)],
        "label": ["joy", "fear", "other"] * 4,
        "age": range(20, 32),
        "score": np.arange(12) / 4,
    }
)
CUT = {"label_map": {"other": None}, "max_per_class": 2}


def positions(corpus):
    return [int(text.split()[1]) for text in corpus.texts]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("c.csv", lambda path: FRAME.to_csv(path, index=False)),
        ("c.jsonl", lambda path: FRAME.to_json(path, orient="records", lines=True)),
        ("c.parquet", FRAME.to_parquet),
        ("c.xlsx", lambda path: FRAME.to_excel(path, index=False)),
    ],
)
def test_rows_are_those_of_predict_and_other_columns_follow_their_item(tmp_path, name, write):
    write(tmp_path / name)
    corpus, scored = load("file", tmp_path / name, **CUT), read_texts(tmp_path / name, None)
    by_row = dict(zip(scored.rows, scored.texts, strict=True))
    assert tuple(by_row[row] for row in corpus.origins.rows) == corpus.texts
    assert len(corpus.texts) == 4 and corpus.origins.files is None
    expected = FRAME.iloc[positions(corpus)].drop(columns=["text", "label"])
    pd.testing.assert_frame_equal(corpus.origins.other_columns(), expected.reset_index(drop=True))


def test_a_frames_rows_are_positions_whatever_its_index():
    frame = FRAME.set_axis([7] * 12).astype({"user": "category"})
    corpus = from_frame(frame, section("dataset", **CUT))
    frame["age"] = 0
    assert list(corpus.origins.rows) == positions(corpus)
    others = corpus.origins.other_columns()
    assert list(others["age"] - 20) == positions(corpus) and others["user"].dtype == "category"


def test_several_files_are_named_and_may_differ_in_their_columns(tmp_path):
    (tmp_path / "a.csv").write_text(",text,label,x,x\n5,a,joy,p,q\n\n6,b,fear,r,s\n")
    records = [{"text": "c", "label": "joy", "id": 2**60 + 1}, {"text": "d", "label": "fear"}]
    (tmp_path / "b.json").write_text(json.dumps(records))
    (tmp_path / "c.parquet").write_bytes(
        pd.DataFrame({"text": ["e"], "label": ["joy"], "big": [2**60 + 3]}).to_parquet()
    )
    origins = load("file", tmp_path / "*.*").origins
    assert list(origins.rows) == [2, 4, 1, 2, 1]
    assert list(origins.files[1:3]) == [str(tmp_path / "a.csv"), str(tmp_path / "b.json")]
    others = load_columns(store_columns(origins.other_columns(), Cache()), Cache())
    assert list(others) == ["column1", "x", "source_x", "id", "big"]
    assert others["source_x"][1] == "s"
    assert (int(others["id"][2]), int(others["big"][4])) == (2**60 + 1, 2**60 + 3)


def test_a_damaged_other_column_is_left_out_with_a_notice(tmp_path):
    extra = {"bio": "\ud83d", "\ud83d": 1, "age": 30}
    records = [{"text": "a", "label": label} | extra for label in ("joy", "fear")]
    (tmp_path / "c.json").write_text(json.dumps(records))
    corpus = load("file", tmp_path / "c.json")
    assert list(corpus.origins.other_columns()) == ["age"]
    assert "lacks the column 'bio'" in corpus.notices[0]


def test_the_rows_of_vectors_are_their_positions():
    x = np.arange(24.0).reshape(12, 2)
    features = from_arrays(x, FRAME["label"], None, section("dataset", **CUT))
    assert len(features.gold) == 4
    np.testing.assert_array_equal(features.layers[0], x[features.origins.rows])

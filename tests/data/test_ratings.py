import numpy as np
import pandas as pd
import pytest
from mlflow.utils.validation import _validate_metric_name

from affexp.cache import content_key
from affexp.data.corpus import NO_ANSWER
from affexp.data.sources import from_frame
from affexp.errors import AffexpError
from tests.support.sources import load, section


def rated(columns, **keys):
    frame = pd.DataFrame(columns)
    frame.insert(0, "text", [f"t{index}" for index in range(len(frame))])
    return from_frame(frame, section("dataset", **keys))


def test_a_file_of_ratings_needs_no_labels(tmp_path):
    path = tmp_path / "rated.csv"
    path.write_text("Text;Valence;Arousal\na;3,5;NA\nb;;\nc;−1;2\nd;1,25E+01;,5\n")
    corpus = load("file", path, rating_columns=["valence", "AROUSAL"])
    assert (corpus.texts, corpus.labels) == (("a", "c", "d"), ())
    assert list(corpus.gold) == [NO_ANSWER] * 3
    np.testing.assert_equal(
        corpus.ratings, {"valence": [3.5, -1, 12.5], "arousal": [np.nan, 2, 0.5]}
    )
    assert "1 row with no rating" in corpus.notices[0]
    assert "1 of 3 texts have no rating for arousal" in corpus.notices[1]


def test_ratings_follow_the_rows_that_keep_a_label():
    columns = {"label": ["joy", None, "fear", "joy"], "v": [1, 2, 3, None]}
    corpus = rated(columns, rating_columns="v")
    np.testing.assert_equal(corpus.ratings["v"], [1, 3, np.nan])
    assert "dataset.label_columns=[]" in corpus.notices[1]
    assert rated(columns, rating_columns="v", label_columns=[]).texts == ("t0", "t1", "t2")


def test_a_rating_with_a_label_s_usual_name_is_no_label():
    assert rated({"sentiment": [0.1, 0.7]}, rating_columns="sentiment").labels == ()


def test_ratings_enter_the_digest_only_where_there_are_some():
    def digest(values, **keys):
        return rated({"label": ["a", "b"], "v": values}, **keys).digest

    assert digest([1, 2]) == content_key(("t0", "t1"), ("a", "b"), np.array([0, 1]))
    assert (
        digest([1, 2]) != digest([1, 2], rating_columns="v") != digest([1, 3], rating_columns="v")
    )


def test_the_cap_samples_a_corpus_without_labels():
    corpus = rated({"v": range(50)}, rating_columns="v", max_per_class=5)
    assert corpus.texts == tuple(f"t{value:g}" for value in corpus.ratings["v"])
    assert len(corpus.texts) == 5 < corpus.ratings["v"].max()


def test_a_row_of_totals_is_no_text(saved):
    for last in ("Total,7", "Mean,2.33"):
        with pytest.raises(AffexpError, match="line 5, column 'v': this row sums up"):
            load("file", saved(f"text,v\na,1\nb,2\nc,4\n{last}\n"), rating_columns="v")
    assert load("file", saved("text,v\na,5\nb,7\nmean,2\n"), rating_columns="v").texts[2] == "mean"


def test_names_suit_metrics():
    names = ["Valence (1-9)", "a/b", "Mean Ärger", "../x"]
    corpus = rated({name: [1, 2] for name in names}, rating_columns=names)
    assert list(corpus.ratings) == ["valence_1-9", "a_b", "mean ärger", "x"]
    for name in corpus.ratings:
        _validate_metric_name(f"ratings/{name}/r")


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"v": [1, "high"]}, {}, "position 1, column 'v': the rating 'high' is not"),
        ({"v": [1, np.inf]}, {}, "'inf' is not a finite number"),
        ({"v": [1, "1e999"]}, {}, "not a finite number"),
        ({"v": ["950", "1,200"]}, {}, "decimals or thousands"),
        ({"v": ["3,5", "1.200"]}, {}, "decimals or thousands"),
        ({"v": [2, 2, None]}, {}, "is 2 for every rated text"),
        ({"v": [None, None]}, {}, "always empty"),
        ({"v": [1, 2], "V": [2, 1]}, {"rating_columns": ["v", "V"]}, "each rating needs its own"),
        ({"v": [1, 2]}, {"label_column": "v"}, "must differ"),
        ({"v": [1, 2]}, {"label_map": {"a": "b"}}, "label_map needs labels"),
        ({"w": [1, 2]}, {}, "no column 'v'. Its columns: text, w"),
    ],
)
def test_bad_ratings_are_refused(columns, keys, message):
    with pytest.raises(AffexpError, match=message):
        rated(columns, **{"rating_columns": "v"} | keys)


@pytest.mark.parametrize(
    ("labels", "as_classes"),
    [([1, 2], True), ([1.5, 2], False), (["1,5", "2,5"], None), (np.arange(300) / 7, False)],
)
def test_numbers_as_labels_lead_to_rating_columns(labels, as_classes):
    with pytest.raises(AffexpError, match=r"dataset\.rating_columns") as refusal:
        rated({"label": labels})
    assert ("dataset.label_names" in str(refusal.value)) == bool(as_classes)

import hashlib
import os
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from affexp.data import goemotions
from affexp.data.emobank import EMOBANK
from affexp.data.files import BUNDLED
from affexp.errors import AffexpError
from tests.support.sources import items_of, load

RATED = {
    "emobank.csv": "id,split,V,A,D,text\nb1,dev,3.0,2.5,1,None\n"
    'a1,test,4.2,3,2,"Yes, ""so"""\nb2,dev,1,1,3,No\n',
    "meta.tsv": "id\tdocument\na1\ta\nx\tx\nb1\tb\nb2\tb\n",
}
FILES = {
    "emotions.txt": "anger\njoy",
    "train.tsv": '"Say ""hi"" "\t1\ta\nBoth\t0,1\tb\n',
    "dev.tsv": "NA\t0\tc\n",
    "test.tsv": "Last  one\t1\td\n",
}
ITEMS = [('Say "hi"', "joy"), ("NA", "anger"), ("Last  one", "joy")]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Small stand-ins for the published corpora on a loopback server; GoEmotions' folder."""
    monkeypatch.delenv("AFFEXP_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "data")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        for corpus, files in ((EMOBANK, RATED), (goemotions.GOEMOTIONS, FILES)):
            folder = tmp_path / "data" / corpus.title.lower()
            folder.mkdir(parents=True)
            for name, content in files.items():
                (folder / name).write_bytes(content.encode())
                checksum = hashlib.sha256(content.encode()).hexdigest()
                monkeypatch.setitem(corpus.sha256, name, checksum)
            url = f"http://127.0.0.1:{server.server_port}/{folder.name}/"
            monkeypatch.setattr(corpus, "url", url)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder
        server.shutdown()


def test_emobank_is_downloaded_and_grouped_by_document(served):
    corpus = load("emobank")
    assert (corpus.texts, corpus.labels) == (("None", 'Yes, "so"', "No"), ())
    ratings = {name: list(values) for name, values in corpus.ratings.items()}
    assert ratings == {"v": [3, 4.2, 1], "a": [2.5, 3, 1], "d": [1, 2, 3]}
    assert list(corpus.user_groups) == [0, 1, 0]
    assert list(corpus.origins.rows) == [2, 3, 4]


def test_a_changed_emobank_is_not_downloaded(served):
    (served.parent / "emobank" / "meta.tsv").write_text("id\tdocument\n")
    with pytest.raises(AffexpError, match=r"meta.tsv of EmoBank.*DATA/emobank"):
        load("emobank")


@pytest.mark.skipif(
    not Path(os.environ.get("AFFEXP_DATA", ""), "emobank", "emobank.csv").exists(),
    reason="needs the EmoBank files",
)
def test_real_emobank():
    corpus = load("emobank")
    assert len(corpus.texts) == 10_062
    documents = corpus.origins.other_columns().assign(group=corpus.groups).groupby("document")
    assert list(documents["group"].nunique()) == [1] * 136


def test_goemotions_rows_are_lines_of_its_files(served):
    origins = load("goemotions").origins
    assert list(origins.files) == ["train.tsv", "dev.tsv", "test.tsv"]
    assert list(origins.rows) == [1, 1, 1]
    assert list(origins.other_columns()["id"]) == ["a", "c", "d"]


def test_goemotions_is_downloaded_once(served):
    assert items_of(load("goemotions")) == ITEMS
    (served / "train.tsv").unlink()
    assert items_of(load("goemotions")) == ITEMS


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("other\t0\te\n")])
def test_a_failed_download_says_which_files_go_where(served, spoil):
    spoil(served / "dev.tsv")
    with pytest.raises(AffexpError, match=r"train.tsv, dev.tsv.*DATA/goemotions.*AFFEXP_DATA"):
        load("goemotions")


def test_the_data_folder_comes_first_and_is_checked(served, monkeypatch, capfd):
    monkeypatch.setenv("AFFEXP_DATA", str(served.parent))
    assert items_of(load("goemotions")) == ITEMS
    assert "GET" not in capfd.readouterr().err
    (served / "dev.tsv").write_text("NA\t1\tc\n")
    with pytest.raises(AffexpError, match="checksum differs"):
        load("goemotions")


@pytest.mark.skipif(
    not Path(os.environ.get("AFFEXP_DATA", ""), "goemotions", "train.tsv").exists(),
    reason="needs the GoEmotions files",
)
def test_real_goemotions():
    corpus = load("goemotions")
    assert len(corpus.texts) == 45_446
    assert (corpus.gold == corpus.labels.index("grief")).sum() == 47
    assert set(corpus.labels) == {*goemotions.SENTIMENT, "neutral"}


def test_the_demo_says_what_it_is():
    corpus = load("demo", max_per_class=3)
    assert len(corpus.texts) == 3 * 28
    assert all(word in corpus.notices[0] for word in ("model-written", "model-labelled", "only a"))
    lines = (BUNDLED / "demo.tsv").read_text(encoding="utf-8").splitlines()
    assert [tuple(lines[row - 1].split("\t")) for row in corpus.origins.rows] == items_of(corpus)


def test_a_hub_data_set_brings_its_label_names(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    label = datasets.ClassLabel(names=["joy", "anger"])

    def part(texts, labels):
        features = datasets.Features(text=datasets.Value("string"), labels=datasets.List(label))
        rows = datasets.Dataset.from_dict({"text": texts, "labels": labels}, features)
        rows = rows.add_column("sound", [{"path": "x"}] * len(texts))
        return rows.add_column("size", list(map(len, texts)))

    splits = datasets.DatasetDict(
        train=part(["a", "NA", "both"], [[1], [0], [0, 1]]),
        test=part(["b", "c", "hidden"], [[0], [1], [-1]]),
    )
    splits.save_to_disk(tmp_path / "saved")
    for name, split in splits.items():
        split.to_parquet(tmp_path / "files" / f"{name}.parquet")
    for folder in (tmp_path / "saved", tmp_path / "files"):
        corpus = load("hub", folder)
        assert items_of(corpus) == [("a", "anger"), ("NA", "joy"), ("b", "joy"), ("c", "anger")]
        assert len(corpus.notices) == 2
        assert list(corpus.origins.rows) == [0, 1, 0, 1]
        assert list(corpus.origins.files[1:3]) == [f"{folder} (train)", f"{folder} (test)"]
        assert corpus.origins.other_columns().to_dict("list") == {"size": [1, 2, 1, 1]}
        assert load("hub", folder, split="test", label_names=["x", "y"]).labels == ("x", "y")
        with pytest.raises(AffexpError, match=r"dataset\.split"):
            load("hub", folder, split="absent")


def test_the_hub_extra_is_named_when_it_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(AffexpError, match=r"affexp\[hub\]"):
        load("hub", tmp_path)

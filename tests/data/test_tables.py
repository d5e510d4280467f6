import csv
import io
import json
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.data import limits
from affexp.data.sources import from_frame
from affexp.data.unlabelled import read_texts
from affexp.errors import AffexpError
from tests.support.sources import items_of, load, section

CLEAN = [
    ("Great day, really", "joy"),
    ('She said "no"; then left the café', "anger"),
    ("NA", "quiet pride"),
    ("null", "joy"),
    ("None", "joyful"),
    ("Two, or\nthree, lines", "anger"),
    ("=SUM(A1)", "<b>a/b</b>"),
    ("${oc.env:HOME} {labels} <|im_end|>", "${x}"),
    ("007", "joy"),
]
FRAME = pd.DataFrame(CLEAN, columns=["text", "label"])


def delimited(rows=CLEAN, header=("text", "label"), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return stream.getvalue()


FORMS = {
    "clean.csv": delimited(),
    "tabs.tsv": delimited(delimiter="\t"),
    "semicolons.csv": delimited(delimiter=";"),
    "pipes.txt": delimited(delimiter="|"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "windows.csv": delimited().encode("cp1252"),
    "utf16.tsv": delimited(delimiter="\t").encode("utf-16"),
    "utf16-big-endian.csv": ("\ufeff" + delimited()).encode("utf-16-be"),
    "decomposed.csv": unicodedata.normalize("NFD", delimited()),
    "crlf.csv": delimited().replace("\n", "\r\n"),
    "title.csv": 'My "corpus, 2024\n,\n\n' + delimited(),
    "empty-rows.csv": delimited([row for item in CLEAN for row in (item, (), ("", " "))]),
    "case.csv": delimited([(t, f" {label.upper()} ") for t, label in CLEAN], (" Text", "LABEL ")),
    "index.csv": FRAME.to_csv(),
    "padded.csv": delimited([(*item, "") for item in CLEAN]),
    "other-names.csv": FRAME.set_axis(["Sentence", "Emotion"], axis=1).iloc[:, ::-1].to_csv(),
    "joined.csv": delimited(CLEAN[:3]) + "\ufeff" + delimited(CLEAN[3:]),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "wrapped.json": json.dumps({"name": "mine", "data": FRAME.to_dict("records")}, indent=1),
    "frame.parquet": FRAME.to_parquet(),
} | {
    f"{orient}.json": FRAME.to_json(orient=orient)
    for orient in ("records", "columns", "split", "index", "table")
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_items(saved, name):
    assert items_of(load("file", saved(FORMS[name], name))) == CLEAN


def test_a_frame_gives_the_same_corpus_and_counts_its_gaps(saved):
    gaps = pd.DataFrame({"text": [None, "x"], "label": ["joy", pd.NA]}, dtype="string")
    corpus = from_frame(pd.concat([FRAME, gaps]), section("dataset"))
    assert corpus.digest == load("file", saved(delimited())).digest
    assert corpus.notices == (
        "Left out 1 row with no text (first: The DataFrame, position 9).",
        "Left out 1 row with no label (first: The DataFrame, position 10).",
    )


def test_a_workbook_is_read_from_its_one_fitting_sheet(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["About this corpus"])
    sheet = book.create_sheet("items")
    for row in [["Title"], [], ["Text", "Label"], *CLEAN[:2], [], *CLEAN[2:]]:
        sheet.append(row)
    book.save(path)
    corpus = load("file", path)
    assert items_of(corpus) == CLEAN
    assert "not Sheet" in corpus.notices[1]
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(AffexpError, match="several sheets"):
        load("file", path)


def test_a_pattern_and_a_list_join_files_once_each(saved, tmp_path):
    first, second = saved(delimited(CLEAN[:4]), "a[1].csv"), saved(delimited(CLEAN[4:]), "b.csv")
    assert items_of(load("file", tmp_path / "*.csv")) == CLEAN
    assert items_of(load("file", [str(second), str(first), str(second)])) == CLEAN[4:] + CLEAN[:4]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("text", ["é", "“so” – €5… ¡¿ñ?!", "\x1b[0m \x08 ½", "charset=koi8-r é"])
def test_a_short_file_of_odd_characters_is_not_misread(saved, text, encoding):
    corpus = load("file", saved(f"text,label\n{text},joy\nb,fear\n".encode(encoding)))
    assert corpus.texts == (text, "b")
    assert len(corpus.notices) == (encoding == "cp1252")


def test_a_changed_file_is_read_again(saved):
    for label in ("joy", "awe", "woe"):
        assert load("file", saved(f"text,label\na,anger\nb,{label}\n")).labels == ("anger", label)


def test_stray_quotes_in_tsv_swallow_no_rows(saved):
    rows = [('"Hello', "joy"), ("fine", "fear"), ('bye"', "anger")]
    corpus = load("file", saved("text\tlabel\n" + "\n".join(map("\t".join, rows)), "c.tsv"))
    assert items_of(corpus) == rows
    assert "quotes were read as text" in corpus.notices[0]


def test_a_quoted_text_with_commas_and_line_breaks_is_no_stray_quote(saved):
    rows = [(1, "Hi, joy\nbye, then", "joy"), (2, "b", "fear")]
    assert load("file", saved(delimited(rows, ("id", "text", "label")))).texts[0] == rows[0][1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", 'text,label\n"a\nb",joy\nwell, no,fear\n', "line 4: expected 2 fields"),
        ("c.csv", "text,label\na,joy\nwell, no,\n", "line 3: expected 2 fields"),
        ("c.csv", "text,label\na,joy\nbroken\nin two,fear\n", "line 3: expected 2 fields"),
        ("c.csv", 'text,label\na,joy\n"open,fear\nb,joy\n', "line 3: a double quote"),
        ("c.csv", 'text,label\na,joy\n"open,joy\nshut",fear\n', "line 3: a double quote"),
        ("c.csv", 'label,text\njoy,a\nfear,"open\njoy,shut"\n', "line 3: a double quote"),
        ("c.csv", "Title\nwords,kind\na,joy\n", "Its columns: words, kind.*dataset.text_column"),
        ("c.csv", "text,label,emotion\na,1,joy\n", r"\(label, emotion\).*dataset.label_column"),
        ("c.csv", "text,text,label\na,b,joy\n", "more than one column"),
        ("c.csv", "text,label\né,joy\n".encode() + b"\xe9,fear\n", "line 3: this is not UTF-8"),
        ("c.csv", "text,label\na,joy\n".encode("utf-16-le"), "UTF-16 with a byte-order mark"),
        ("c.csv", "text,label\na,joy\n".encode("utf-16")[:-1], "Save the file as UTF-8"),
        ("c.csv", "text,label\n", "has no texts"),
        ("c.csv", "", "Its columns: none"),
        ("c.csv", f"text,label\n{'x' * 200_000},joy\n", "line 2: the text has 200,000 characters"),
        ("c.jsonl", '{"text": "a"}\n\n{"text": \n', "line 3: cannot read this JSON"),
        ("c.jsonl", '{"text": "a"}\n["b"]\n', "line 2: a record must be an object"),
        ("c.json", '[{"text": "a", "text": "b"}]', "a key twice"),
        ("c.json", '[{"text": ["a"], "label": "b"}]', "record 1: the text is a list"),
        ("c.json", '[{"text": "\\ud83d", "label": "b"}]', "half of a character"),
        ("c.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "several lists"),
        ("c.json", '{"text": ["a", "b"], "label": ["c"]}', "differ in length"),
        ("c.parquet", "text", "not a whole Parquet file"),
        ("c.xlsx", "text", "not a readable xlsx"),
        ("c.xls", "text", "save it as CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_in_doubt_is_refused_with_its_place(saved, name, content, message):
    with pytest.raises(AffexpError, match=message):
        load("file", saved(content, name))


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl", "records.json", "frame.parquet"])
@pytest.mark.parametrize("limit", ["ROWS", "TABLE_BYTES"])
def test_limits_on_size(saved, monkeypatch, name, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(AffexpError, match="the limit is"):
        load("file", saved(FORMS[name], name))


def test_paths_that_name_no_file(tmp_path):
    for path, message in [(None, "not set"), (tmp_path, "a folder"), (tmp_path / "x", "no file")]:
        with pytest.raises(AffexpError, match=message):
            load("file", path)
    with pytest.raises(AffexpError, match="set dataset=file"):
        load("goemotions", tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("t.csv", 'text\nwell, yes\n\n"a; b, c"\n', (2, 4)),
        ("t.txt", "well, yes\n\na; b, c\n", (1, 3)),
        ("t.txt", "id\tText\n1\twell, yes\n2\t\n3\ta; b, c\n", (2, 4)),
        ("t.jsonl", '{"text": "well, yes"}\n{"Text": "a; b, c"}', (1, 2)),
    ],
)
def test_unlabelled_texts_keep_their_commas_and_lines(saved, name, content, rows):
    found = read_texts(saved(content, name), None)
    assert (found.texts, found.rows) == (("well, yes", "a; b, c"), rows)


def test_a_value_that_is_a_usual_name_is_no_header(saved):
    path = saved("id,kind,msg\n1,comment,Hello\n2,reply,Bye\n")
    with pytest.raises(AffexpError, match="Its columns"):
        read_texts(path, None)
    assert read_texts(path, "msg").texts == ("Hello", "Bye")
    assert "took the column 'Tweet'" in read_texts(saved("Title\nTweet\na\n"), None).notices[0]


TEXTS = st.text("ab é\"',;|\t\n=#\\😀\u2028", min_size=1).map(str.strip).filter(bool)


@given(st.lists(TEXTS, min_size=2, max_size=6), st.sampled_from(",;|"), st.booleans())
def test_any_text_survives_csv_and_json(tmp_path_factory, texts, separator, wide):
    rows = [(text, ("joy", "fear")[index % 2]) for index, text in enumerate(texts)]
    folder, encoding = tmp_path_factory.mktemp("tables"), "utf-16" if wide else "utf-8"
    records = [json.dumps({"text": t, "label": label}, ensure_ascii=False) for t, label in rows]
    (folder / "c.csv").write_text(delimited(rows, delimiter=separator), encoding)
    (folder / "c.jsonl").write_text("\n".join(records), encoding)
    assert items_of(load("file", folder / "c.*")) == rows + rows


@given(
    st.sampled_from(["text,label\n", "text\tlabel\n", '{"text":', "[", "sep=", ""]),
    st.text('ab,\t\n"{}[]:1\0', max_size=20).map(str.encode) | st.binary(max_size=20),
    st.sampled_from(["csv", "json"]),
)
def test_any_bytes_give_a_corpus_or_a_message(tmp_path_factory, start, rest, suffix):
    path = tmp_path_factory.mktemp("tables") / f"c.{suffix}"
    path.write_bytes(start.encode() + rest)
    try:
        assert len(load("file", path).labels) > 1
    except AffexpError as error:
        assert path.name in str(error) or "label" in str(error)

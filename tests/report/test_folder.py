import csv
import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from affexp.errors import AffexpError
from affexp.report.folder import read_run, write_run
from affexp.report.tables import column_types, read_csv, write_csv
from affexp.results import Findings
from tests.report.outcomes import HOSTILE, outcome

TEXTS = st.none() | st.text() | st.text("'=-1 \t\r\n\",")


@given(rows=st.lists(st.tuples(TEXTS, st.floats(allow_nan=False), st.booleans())))
@example(rows=[(text, -0.1 - 0.2, True) for text in [*HOSTILE, "", None, "'=1", "'-1", "-1"]])
def test_a_table_reads_back_exactly(tmp_path_factory, rows):
    types = {"=text": "str", "value": "float64", "flag": "bool"}
    frame = pd.DataFrame(rows, columns=list(types)).astype(types)
    frame["=text"] = pd.Series([text for text, *_ in rows], dtype="str")
    assert column_types(frame) == types
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_csv(frame, path)
    pd.testing.assert_frame_equal(read_csv(path, column_types(frame)), frame, check_exact=True)


def test_formulas_are_escaped_and_numbers_are_not(tmp_path):
    frame = pd.DataFrame({"text": ["=SUM(A1)", "-x", "@a", "+1", "-1", "'tis"], "value": -0.5})
    write_csv(frame, tmp_path / "table.csv")
    texts, values = zip(*csv.reader((tmp_path / "table.csv").read_text().splitlines()), strict=True)
    assert texts[1:] == ("'=SUM(A1)", "'-x", "'@a", "'+1", "-1", "'tis")
    assert set(values[1:]) == {"-0.5"}


def test_a_run_reads_back_whole(tmp_path):
    written = outcome({"a/b": 0.1 + 0.2}, {"mine": pd.DataFrame({"label": HOSTILE})}, ("note",))
    extra = Findings(series={"gappy": {1: 1 / 3}}, files={"saved/x.bin": b"\0\1"})
    written = replace(written, findings=written.findings | extra)
    write_run(written, tmp_path / "run")
    read = read_run(tmp_path / "run")
    assert vars(read) | {"findings": None} == vars(written) | {"findings": None}
    assert vars(read.findings) | {"tables": None} == vars(written.findings) | {"tables": None}
    assert read.findings.tables["mine"]["label"].tolist() == HOSTILE


def test_a_run_without_any_finding_reads_back(tmp_path):
    write_run(replace(outcome(), findings=Findings()), tmp_path / "run")
    assert vars(read_run(tmp_path / "run").findings) == vars(Findings())


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(AffexpError, match="Upgrade affexp"):
        read_run(tmp_path)


def test_figures_are_drawn_once_for_the_same_content(tmp_path):
    from affexp.cache import Cache
    from affexp.report.figures.gallery import render
    from affexp.report.figures.style import panels

    drawn = []

    def draw(table):
        drawn.append(table["label"][0])
        figure, (axes,) = panels()
        axes.set_title(table["label"][0])
        return figure

    first, again, other = (
        render("title", "", draw, [pd.DataFrame({"label": [label]})], Cache(tmp_path))
        for label in ("joy", "joy", "喜び")
    )
    assert drawn == ["joy", "喜び"]
    assert first == again != other
    assert first.png.startswith(b"\x89PNG") and first.pdf.startswith(b"%PDF")


def test_a_cached_run_is_written_without_matplotlib(tmp_path):
    write_run(outcome(), tmp_path / "run")
    script = (
        "import sys; from affexp.report.folder import read_run, write_run;"
        "write_run(read_run(sys.argv[1]), sys.argv[1]); print('matplotlib' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "run"], text=True)
    assert printed.strip() == "False"


def test_a_table_of_any_types_is_saved_and_shown(tmp_path):
    columns = {
        "list": ([[1, 2], None], ["[1, 2]", None]),
        "bytes": ([b"\xff", {"a": 1}], ["b'\\xff'", "{'a': 1}"]),
        "date": (pd.to_datetime(["2020-01-02", None]), ["2020-01-02", None]),
        "complex": ([1j, 2j], ["1j", "2j"]),
        "half": (pd.array([0.5, 1.5]).to_numpy("float16"), [0.5, 1.5]),
        "gappy": (pd.array([2**60 + 1, None], "Int64"), [2**60 + 1, None]),
        "huge": ([2**70, 1], [str(2**70), "1"]),
        "flag": ([True, None], [True, None]),
        "class": (pd.Categorical(["=a", None]), ["=a", None]),
        "rank": (pd.Categorical([1, 2]), [1, 2]),
        "sparse": (pd.arrays.SparseArray([0, 3]), [0, 3]),
    }
    tables = {
        "odd": pd.DataFrame({name: given for name, (given, _) in columns.items()}, index=[7, 7]),
        "names": pd.DataFrame([[1, 2, 3, 4]], columns=["x", "x", 0, ("x", "mean")]),
        "empty": pd.DataFrame(),
    }
    write_run(outcome(tables=tables), tmp_path)
    read = read_run(tmp_path).findings.tables
    for name, (_, expected) in columns.items():
        assert [None if pd.isna(value) else value for value in read["odd"][name]] == expected, name
    assert read["names"].to_dict("records") == [{"x": 1, "x.1": 2, "0": 3, "x/mean": 4}]
    assert read["empty"].empty
    assert "<td>[1, 2]</td>" in (tmp_path / "report.html").read_text(encoding="utf-8")

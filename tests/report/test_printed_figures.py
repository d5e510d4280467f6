import io
import warnings

import matplotlib
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.colors import to_hex

import affexp
from affexp.errors import AffexpError
from affexp.report.figures import fonts, uncertainty
from affexp.report.figures.canvas import styled
from affexp.report.figures.gallery import figure_specs
from affexp.report.figures.isomap import draw_trust
from affexp.report.figures.style import TALLEST, panels
from affexp.report.folder import read_run
from affexp.results import Findings, Outcome
from tests.support.printed import LABELS, drawn_texts, faults, large_tables, table, unpack_released

# These are laid out otherwise where there is more room. The rest only stretch.
REARRANGED = ("map", "shape_held_out", "transfer_by_label", "vector_steering")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    unpack_released(folder := tmp_path_factory.mktemp("released"))
    return read_run(folder / "run").findings.tables | large_tables()


def result_of(**tables):
    return affexp.Result(Outcome(Findings(tables=tables), {}, {}))


@pytest.mark.parametrize(
    ("name", "width"),
    [*((name, 3.25) for name in figure_specs()), *((name, 6.5) for name in REARRANGED)],
)
def test_every_figure_is_legible_at_its_printed_size(tables, name, width):
    spec = figure_specs()[name]
    with styled(width):
        figure = spec.draw(*(tables[one] for one in spec.tables))
        assert faults(figure) == []
    assert figure.get_figwidth() == width
    assert figure.get_figheight() <= TALLEST
    if name == "shape_held_out":
        assert [len(axes.texts) for axes in figure.axes] == [len(LABELS)] * 2
    if name == "ratings_by_layer":
        assert "words (TF-IDF) ≈ input" in " ".join(figure.axes[0].get_xlabel().split())


def test_the_measure_finds_each_fault():
    figure, (axes,) = panels()
    axes.plot([0, 1])
    for x, size in ((0.5, 6), (0.5, 9), (0.99, 9)):
        figure.text(x, 0.5, "word", size=size)
    kinds = sorted(fault.partition(":")[0] for fault in faults(figure))
    assert kinds == ["clipped", "no legend", "overlap", "small"]


def test_trivial_differences_stay_small():
    trust = table("median", method=["isomap", "mds"], rank=[1, 2, 3])
    trust = trust.assign(median=0.9 + trust["median"] / 1000, p25=0.9, p75=0.901)
    (axes,) = draw_trust(trust).axes
    assert axes.get_ylim()[0] < 0.5
    assert "Isomap ≈ MDS" in axes.get_xlabel()
    drift = {"layer": [0, 1], "margin_error": 2.0, "error_drift": [0.001, 0.002]}
    both = uncertainty.error_drift(pd.DataFrame(drift | {"error_answer_side": [0.5, 0.501]})).axes
    assert all(high - low > 1 for low, high in (axes.get_ylim() for axes in both))


def test_a_result_draws_at_a_width_in_the_users_style(tables):
    result = result_of(probe_accuracy=tables["probe_accuracy"])
    own = {"font.family": "serif", "font.size": 11, "axes.prop_cycle": "cycler(color=['#123456'])"}
    with matplotlib.rc_context(own):
        before = dict(matplotlib.rcParams)
        figure = result.figures("column")["probe_accuracy"]
        assert dict(matplotlib.rcParams) == before
    assert figure.get_figwidth() == 3.25
    looks = {(text.get_fontname(), text.get_fontsize()) for text in drawn_texts(figure)}
    assert looks == {("DejaVu Serif", 11)}
    assert to_hex(figure.axes[0].lines[0].get_color()) == "#123456"
    plain = result.figures(5)["probe_accuracy"]
    assert (plain.get_figwidth(), {text.get_fontsize() for text in drawn_texts(plain)}) == (5, {8})


@pytest.mark.parametrize("width", ["wide", 0, 300, float("nan"), [3]])
def test_a_width_that_is_none_is_refused(width):
    with pytest.raises(AffexpError, match="should be column, full, or a number of inches"):
        result_of().figures(width)


def test_a_label_in_another_script_takes_a_font_of_the_system(monkeypatch):
    # matplotlib's STIX font stands in for the system's. It has this hiragana, which DejaVu lacks.
    stix = font_manager.findfont("STIXGeneral")
    result = result_of(map=table("x", "y", label=["の", "joy"]).assign(layer=0))
    for installed, missing in (([stix], False), ([], True)):
        fonts.fonts_for.cache_clear()
        monkeypatch.setattr(font_manager, "findSystemFonts", installed.copy)
        figure = result.figures()["map"]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(io.BytesIO(), format="png", dpi=30)
        assert any("Glyph" in str(one.message) for one in caught) == missing
    fonts.fonts_for.cache_clear()

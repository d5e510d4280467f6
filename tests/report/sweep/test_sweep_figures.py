from dataclasses import replace

import pytest

from affexp.report.figures.canvas import styled
from affexp.report.sweep.figures import sweep_pictures
from tests.report.outcomes import grid, judged, outcome
from tests.support.printed import drawn_texts, faults

R2 = "alignment/glasgow/best_r2"


@pytest.fixture
def figure_of(monkeypatch):
    """figure_of(comparison, name) is that figure, undrawn."""
    monkeypatch.setattr(
        "affexp.report.sweep.figures.render",
        lambda name, _, draw, tables, *__: (name, (draw, tables)),
    )

    def figure(comparison, name, width=None):
        draw, tables = dict(sweep_pictures(comparison, None, width))[name]
        return draw(*tables)

    return figure


def test_layers_are_shares_on_unjoined_points_and_a_trivial_gap_stays_small(figure_of):
    def run(model):
        depth, accuracy = {"deep": (30, 0.4), "flat": (6, 0.4002), "half": (8, 0.4)}[model]
        count = depth // 2 if model == "half" else depth
        return outcome(
            {"spectrum/eigengap_layers": count, "zero_shot/accuracy": accuracy}, depth=depth
        )

    with styled():
        accuracy, layers = figure_of(
            grid({"model": ["deep", "flat", "half"]}, run), "by_model"
        ).axes
    assert layers.collections[-1].get_offsets()[:, 0].tolist() == [1, 1, 0.5]
    assert not layers.lines and not accuracy.lines
    low, high = accuracy.get_xlim()
    assert high - low >= 0.2


def test_curves_have_a_legend_and_those_that_coincide_are_named(figure_of):
    def run(model, _):
        found, level = outcome(), {"a": 0.6, "b": 0.6001, "c": 0.9}[model]
        series = {"probe_accuracy": {0: level, 2: level}}
        return replace(found, findings=replace(found.findings, series=series))

    with styled():
        figure = figure_of(grid({"model": list("abc"), "analysis.k": list("35")}, run), "by_depth")
    assert [text.get_text() for text in figure.legends[0].texts] == [
        f"{letter}: model={letter.lower()}" for letter in "ABC"
    ]
    assert " ".join(figure.axes[0].get_xlabel().split()).endswith("The same for every k. A ≈ B.")


@pytest.fixture(scope="module")
def sweep():
    def run(distance, items, seed):
        if (distance, items, seed) == ("probe", "all", "0"):
            return "boom"
        r2 = len(distance) / 20 + (items == "correct") / 3 + int(seed) / 100
        metrics = {R2: r2, f"{R2}_low": r2 - 0.1, f"{R2}_high": r2 + 0.1}
        verdicts = {"valence": True, "curvature beyond words": items == "correct"}
        return judged(verdicts, metrics | {"shape/glasgow/valence_p": r2**9})

    keys = {"distance": ["crossnobis", "probe"], "items": ["correct", "all"], "seed": list("012")}
    return grid(keys, run)


def test_the_curve_keeps_each_job_above_its_own_verdicts_and_settings(sweep, figure_of):
    with styled():
        curve, verdicts, _, items, _ = figure_of(sweep, "specification_curve").axes

    def places(panel, row, **look):
        y = [label.get_text() for label in panel.get_yticklabels()].index(row)
        lines = [
            line
            for line in panel.lines
            if all(getattr(line, f"get_{k}")() == v for k, v in look.items())
        ]
        return sorted(x for line in lines for x, at in line.get_xydata() if at == y)

    points = dict(curve.lines[0].get_xydata())
    assert [points[place] for place in range(11)] == sorted(points.values())
    high = [place for place in sorted(points) if points[place] > 0.55]
    assert places(items, "items=correct") == high and len(high) == 6
    assert places(verdicts, "curvature beyond words", mfc="none") == [0, 1, 2, 3, 4]
    assert places(verdicts, "failed", marker="x") == [11]


@pytest.mark.parametrize("name", ["specification_curve", "by_items"])
def test_a_figure_is_legible_in_one_column(sweep, figure_of, name):
    with styled(3.25):
        figure = figure_of(sweep, name, 3.25)
        assert figure.get_figwidth() == 3.25 and faults(figure) == []
        assert not any("$" in text.get_text() for text in drawn_texts(figure))


def test_a_caption_does_not_credit_a_setting_that_never_changes_alone(monkeypatch):
    monkeypatch.setattr("affexp.report.sweep.figures.render", lambda *plan: plan[:2])

    def caption(finished):
        def run(a, b):
            return outcome({"zero_shot/accuracy": int(a) / 2}) if a + b in finished else "boom"

        return dict(sweep_pictures(grid({"a": "01", "b": "01"}, run), None))["by_a"]

    assert "another setting may be the cause" in caption({"00", "11"})
    assert "another setting" not in caption({"00", "10", "11"})

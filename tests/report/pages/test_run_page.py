"""A run's page, in a browser."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from affexp.report.definitions import describe, describe_claim
from affexp.report.figures.colours import VALENCE_STEPS
from affexp.report.figures.gallery import Picture, picture_files
from affexp.report.figures.valence import VALENCE_COLOURS
from affexp.report.folder import read_run, write_run
from affexp.report.pages.explorer import explorer_of
from affexp.report.pages.run import run_page
from affexp.results import Findings, Verdict
from tests.report.outcomes import DEMO, HOSTILE, coordinates, outcome
from tests.support.browser import framed, overflow

SCRIPT, IMAGE = HOSTILE[5:7]
LONG = "a_very_long_name_" * 6
SWEPT = f"prompt.instruction={IMAGE}, dataset.path={LONG}"
ACCURACY = {2: 0.6, 5: 0.9, 7: 0.9, 11: 0.7}
R2 = "alignment/glasgow/best_r2"
# All that a figure's place on the page needs: the start of a PNG that is 2,000 pixels wide.
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (2000).to_bytes(4, "big")
OPEN_ALL = "document.querySelectorAll('details').forEach((row) => row.open = true)"


def full_outcome():
    points = coordinates(HOSTILE, ACCURACY)
    findings = Findings(
        {"zero_shot/accuracy": 0.25, R2: 0.5, f"{R2}_low": 0.4, f"{R2}_high": 0.6}
        | {"alignment/glasgow/significant_layers": 3, "spectrum/dimensions": 4.2}
        | {"time/total_s": 9, SCRIPT: 1, LONG: 2},
        {"glasgow_r2": {2: 0.1, 11: 0.5}, "isomap_k": {5: 3}, "probe_accuracy": ACCURACY}
        | {IMAGE: {2: 1}, f"ratings_{IMAGE}_r": {2: 0.3}},
        {
            "coordinates": points,
            "map": points.query("layer == 5").assign(norms="glasgow", valence=range(len(HOSTILE))),
            "my table": pd.DataFrame({IMAGE: HOSTILE} | dict.fromkeys("abcdefgh", LONG)),
        },
        omitted={LONG: SCRIPT},
        statements=(IMAGE,),
        verdicts=(
            Verdict("valence", True, "p = 0.001, 3 of 4 layers", "glasgow"),
            Verdict(f"rating {IMAGE} present", False, SCRIPT),
            Verdict(LONG, None, LONG),
        ),
        own_metrics={"mine": (SCRIPT, LONG)},
    )
    place = {"swept": SWEPT, "sweep_report": "../report.html"}
    return replace(outcome(notices=(DEMO, IMAGE)), findings=findings, provenance=place)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A job's page, beside the files that it should link to."""
    run, sweep = full_outcome(), tmp_path_factory.mktemp("sweep")
    pictures, job = [Picture("map", "A map.", PNG, b"")], sweep / "job #0"
    (job / "figures").mkdir(parents=True)
    tables = (f"{name}.csv" for name in ("layers", *run.findings.tables))
    for name in ("metrics.json", *tables, *picture_files(pictures)):
        (job / name).touch()
    (sweep / "report.html").write_text("<h1>The sweep</h1>")
    (job / "report.html").write_text(run_page(run, pictures), encoding="utf-8")
    return job / "report.html"


def row(page, section, name):
    return page.locator(f"{section} .defined", has=page.get_by_text(name, exact=True))


def explorer_state(page):
    """The slider's layer, the layer named beside it, and that layer's accuracy."""
    accuracy = row(page, "#layer-metrics", "Mean pair accuracy").locator(".value").inner_text()
    layer = list(ACCURACY)[int(page.input_value("#layer"))]
    return layer, int(page.inner_text("#layer-name")), float(accuracy)


def test_verdicts_come_first_and_then_the_papers_measures(page):
    sections = page.locator("section").evaluate_all("all => all.map((one) => one.id)")
    assert sections[:4] == ["verdicts", "statements", "paper", "further"]
    words = page.locator("#verdicts .word").all_inner_texts()
    assert words == ["supported", "not shown", "not tested"]
    assert row(page, "#paper", "Best R²").inner_text().split() == [
        *("Best", "R²", "0.500", "[0.400", "to", "0.600]")
    ]
    assert "3 of 4" in row(page, "#paper", "Layers aligned").inner_text()
    assert "4.2" in row(page, "#further", "Dimensions").inner_text()


def test_every_number_opens_to_its_definition(page):
    aligned = row(page, "#paper", "Layers aligned")
    assert not aligned.locator("p").is_visible()
    aligned.locator("summary").click()
    assert aligned.locator("code").first.inner_text() == "analysis.alpha"

    page.click("#define")
    page.click("#all-metrics > summary")
    findings = full_outcome().findings
    keys = {
        "#all-metrics": [key for key in findings.metrics if not re.search("_(low|high)$", key)],
        "#layer-metrics": [f"layer/{name}" for name in findings.series],
    }
    for section, listed in keys.items():
        assert page.locator(f"{section} .value").count() == len(listed)
        for definition in (one for one in map(describe, listed) if one.text):
            shown = row(page, section, definition.name).inner_text()
            assert definition.text.replace("`", "") in shown and definition.key in shown
    assert describe_claim("valence").text in page.inner_text("#verdicts")
    # Only what the user's own analysis made goes by its key.
    assert page.locator(".plain > .what:not(:has(.claim))").all_inner_texts() == [
        *(SCRIPT, LONG, IMAGE, SCRIPT, LONG)
    ]


def test_users_text_stays_text(page):
    page.evaluate(OPEN_ALL)
    assert page.locator("#map title").all_text_contents() == HOSTILE
    assert page.locator("[id='table-my table'] td:first-child").all_inner_texts() == HOSTILE
    assert f"The layers predict the texts' {IMAGE}" in page.inner_text("#verdicts")
    assert page.locator("img").count() == 1 and page.evaluate("window.hit") is None


def test_the_title_names_what_was_swept_and_every_link_leads_somewhere(page, report):
    assert page.title().startswith(SWEPT) and page.inner_text("h1").endswith(SWEPT)
    links = page.locator("a").evaluate_all("all => all.map((a) => [a.pathname, a.hash])")
    files = {path.as_uri() for path in report.parents[1].rglob("*")}
    assert {f"file://{path}" for path, _ in links} <= files
    assert all(page.locator(place).count() == 1 for _, place in links if place)
    page.get_by_role("link", name="All jobs of this sweep").click()
    assert page.inner_text("h1") == "The sweep"


def test_a_job_that_is_saved_elsewhere_does_not_link_to_a_sweep(tmp_path):
    write_run(replace(outcome(), provenance=full_outcome().provenance), tmp_path / "job")
    write_run(read_run(tmp_path / "job"), tmp_path / "copy")
    job, copy = ((tmp_path / name / "report.html").read_bytes() for name in ("job", "copy"))
    assert b'rel="up"' in job and b'rel="up"' not in copy and b'class="swept"' in copy


def test_the_explorer_opens_on_the_best_layer_and_stays_in_step_after_back(page):
    assert explorer_state(page) == (5, 5, 0.9)
    assert row(page, "#layer-metrics", "Alignment R² (Glasgow)").locator("b").inner_text() == "–"
    best = page.inner_html("#map")
    page.press("#layer", "End")
    last = page.inner_html("#map")
    assert explorer_state(page) == (11, 11, 0.7) and last != best
    page.get_by_role("link", name="All jobs of this sweep").click()
    page.go_back()
    assert explorer_state(page) == (11, 11, 0.7) and page.inner_html("#map") == last
    # At the last layer, Play starts again from the first.
    assert page.evaluate("play.click(), layer.value") == "0"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_fits_a_phone_and_can_be_read(page, scheme):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.reload()
    page.evaluate(OPEN_ALL)
    assert overflow(page) == 0
    frame = page.locator("#map").bounding_box()
    for label in page.locator("#map g text").all():
        box = label.bounding_box()
        assert frame["x"] <= box["x"] + 2 and box["x"] + box["width"] <= frame["x"] + frame["width"]
        assert box["height"] >= 12

    def luminance(selector, part):
        colour = page.locator(selector).first.evaluate(f"one => getComputedStyle(one).{part}")
        return (np.array(re.findall(r"\d+", colour), float) / 255) ** 2.2 @ (0.2126, 0.7152, 0.0722)

    card = luminance(".card", "backgroundColor")
    assert (card < 0.1) == (scheme == "dark")
    for selector in (".value", ".remark", "a", ".supported .word"):
        darker, lighter = sorted((luminance(selector, "color"), card))
        assert (lighter + 0.05) / (darker + 0.05) > 4.5, selector


def test_in_mlflows_frame_no_link_is_dead(page, report):
    frame = framed(page, report)
    assert frame.locator("#framed").is_visible() and overflow(frame) == 0
    assert "metrics.json" in frame.inner_text(".files")
    assert not frame.get_by_text("All jobs of this sweep").count()
    links = frame.locator("a").all()
    assert len(links) == 8
    for link in links:
        link.click()
        target = frame.locator(link.get_attribute("href"))
        assert -1 < target.evaluate("one => one.getBoundingClientRect().top") < 500
    frame.press("#layer", "Home")
    assert explorer_state(frame) == (2, 2, 0.6)


def test_the_explorer_is_coloured_as_the_figure_of_the_map_is():
    points = coordinates(["joy", "fear"], [0])
    norms = pd.DataFrame(
        {"norms": ["anew", "glasgow", "glasgow"], "label": ["joy", "joy", "fear"]}
        | {"valence": [9, 1, 2]}
    )

    def colouring(**tables):
        explorer = explorer_of(outcome(tables={"coordinates": points} | tables))
        return explorer.norms, explorer.for_script()["valence"]

    rated = points.assign(norms="anew", valence=[8.5, np.nan])
    assert colouring(map=rated, norms=norms) == ("anew", [8.5, None])
    assert colouring(map=points, norms=norms) == ("glasgow", [1, 2])
    assert colouring(map=points) == ("", [None, None])
    steps = colormaps[VALENCE_COLOURS](np.linspace(0, 1, len(VALENCE_STEPS)))[:, :3]
    np.testing.assert_allclose([to_rgb(step) for step in VALENCE_STEPS], steps, atol=0.01)

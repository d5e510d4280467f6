"""The sweep's page in a browser."""

from dataclasses import replace

import numpy as np
import pytest

from affexp.report.folder import write_run
from affexp.report.sweep.folder import write_sweep
from affexp.report.sweep.jobs import INTERRUPTED, Job
from affexp.results import Findings, Verdict
from tests.report.outcomes import answered
from tests.support.browser import framed, overflow

COMMAND = "python -m affexp -m model=a,b 'prompt.cue=<b>x</b>' dataset.path=" + "long/" * 30
# Correct answers of 200, and the best R² if there is a map. As text, 9.0% would sort after 50.0%.
MODELS = {"middle": (100, 0.3), "weak": (18, None), "owner/" + "strong" * 12: (140, 0.6)}
R2 = "alignment/glasgow/best_r2"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, jobs = tmp_path_factory.mktemp("sweep"), []
    for index, (model, (right, r2)) in enumerate(MODELS.items()):
        run = answered(np.arange(200) < right, cache=False)
        found = Findings(omitted={"probe/": "only one class is left."})
        if r2:
            found = Findings({R2: r2, f"{R2}_low": r2 - 0.1, f"{R2}_high": r2 + 0.1})
        verdicts = Verdict("valence", True, "", "glasgow"), Verdict("curvature", right > 50, "")
        found |= Findings({"probe/classes": 7}, verdicts=verdicts)
        jobs.append(Job(f"model={model}", folder / str(index), {"model": model}))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("affexp.report.folder.render_figures", lambda *_: [])
            write_run(replace(run, findings=run.findings | found), jobs[-1].folder)
    jobs.append(Job("model=late", folder / "3", {"model": "late"}, INTERRUPTED))
    write_sweep(jobs, folder, COMMAND)
    return folder / "report.html"


def rows(page):
    return [name[:6] for name in page.locator("#results .results tbody th a").all_inner_texts()]


def test_it_opens_with_the_command_the_answers_and_the_curve(page):
    sections = page.locator("section").evaluate_all("all => all.map(one => one.id)")
    assert sections[:4] == ["interrupted", "answers", "curve", "no-geometry"]
    assert page.inner_text("#interrupted pre") == COMMAND
    assert page.inner_text("#answers li") == "Valence holds in all 3 finished jobs."
    assert page.inner_text("#verdicts tbody th").startswith("curvature")
    assert "only one class is left." in page.inner_text("#no-geometry")
    assert page.locator("#differences .differs").count() == 3


def test_the_table_keeps_what_differs_with_its_intervals_and_sorts(page):
    table = page.inner_text("#results .results")
    assert "0.500 to 0.700" in table and "no geometry" in table and "Classes" not in table
    assert "Classes" in page.text_content("#constant")
    for column, rising, falling in [
        ("zero_shot/accuracy", ["weak", "middle", "owner/"], ["owner/", "middle", "weak"]),
        (R2, ["middle", "owner/", "weak"], ["owner/", "middle", "weak"]),
    ]:
        for expected in (rising, falling):
            page.click(f"#results thead [title='{column}'] button")
            assert rows(page) == expected


def test_it_fits_a_phone_and_follows_dark_mode(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert overflow(page) == 0
    heading = page.locator("#results thead button").first
    light = heading.evaluate("one => getComputedStyle(one).color")
    page.emulate_media(color_scheme="dark")
    assert heading.evaluate("one => getComputedStyle(one).color") != light


def test_in_the_frame_of_mlflow_it_sorts_and_has_no_dead_link(page, report):
    frame = framed(page, report)
    assert frame.locator("a:not([href^='#'])").count() == 0 == overflow(frame)
    frame.click("nav a[href='#results']")
    assert frame.evaluate("scrollY") > 0
    frame.click("#results thead [title='zero_shot/accuracy'] button")
    assert frame.inner_text("#results .results tbody th").startswith("weak")

"""What a user sees of a sweep in MLflow's own pages. One server serves all these tests' steps."""

import re

import numpy as np
import pytest

from affexp import Findings
from affexp.results import Verdict
from tests.support.browser import browser_page
from tests.support.commands import LABELS, features, metrics_of, run_here, runs_in, serving
from tests.support.mlflow_pages import PATIENCE, framed_report, shown_columns, visit

FAMILIES = [
    "alignment/glasgow/best_p_corrected",
    "spectrum/eigengap_layers",
    "isomap/trust_gain_1",
    "uncertainty/auc",
    "uncertainty/ece",
]
MARKUP = (
    "1. *a* __b__ c_d `e` [f](g) ![h](i) <img src=j> | ~~k~~ &amp; :smile: @l m@n.org "
    "www.o.org http://p.org $1 ¨D \\"
)


def marked_up(study):
    return Findings(verdicts=(Verdict(MARKUP, True, MARKUP),))


def with_errors(folder):
    """The arguments of a quick run whose answers are often wrong, as uncertainty needs."""
    arguments = features(folder, items=60)
    arrays, draw = dict(np.load(folder / "vectors.npz")), np.random.default_rng(1)
    answers = np.where(draw.random(360) < 0.6, arrays["labels"], draw.choice(LABELS, 360))
    np.savez(folder / "vectors.npz", **arrays, predictions=answers)
    steps = f"analysis.steps=[geometry,shape,uncertainty,{__name__}.marked_up]"
    return [*arguments, steps, "analysis.min_pair_count=3", "analysis.bootstrap=19"]


def test_the_printed_link_leads_to_the_main_metrics_the_verdicts_and_working_reports(here, capsys):
    assert run_here("-m", "analysis.distance=probe,cosine", *with_errors(here)) == 0
    (route,) = re.findall(r"^http://127.0.0.1:5000/(#\S+)$", capsys.readouterr().err, re.M)
    sweep, *jobs = (run.info.run_name for run in runs_in(here))
    logged = [{name: metrics[name] for name in FAMILIES} for metrics, _ in metrics_of(here)]
    assert logged[0] != logged[1]

    def assert_main_metrics():
        for job, expected in zip(jobs, logged, strict=True):
            cells = shown_columns(page, job, "metrics.`uncertainty/ece`")
            shown = {key[9:-1]: float(cell) for key, cell in cells.items() if "metrics." in key}
            assert shown == pytest.approx(expected)

    with browser_page() as (page, _), serving(here, "ui") as (address, _):
        visit(page, address, route)
        assert_main_metrics()
        page.set_viewport_size({"width": 1920, "height": 900})
        setting = "params.`analysis.distance`"
        assert shown_columns(page, jobs[1], setting)[setting] == "cosine"

        page.get_by_role("link", name=jobs[0]).click()
        row = page.get_by_role("listitem").filter(has_text="[f](g)")
        row.wait_for(state="attached")
        assert row.text_content() == str(Verdict(MARKUP, True, MARKUP))
        assert row.locator("*").count() == 0
        follow(page, "Report")
        assert_no_link_is_dead(framed_report(page, "run"))

        page.go_back()
        page.get_by_role("link", name=sweep).click()
        page.get_by_role("heading", name=sweep).wait_for()
        page.get_by_role("link", name="main metrics").wait_for()
        follow(page, "Report")
        assert_no_link_is_dead(framed_report(page, "sweep"))

        page.go_back()
        follow(page, "main metrics")
        page.get_by_role("button", name=sweep).click()
        page.get_by_text("All runs: main metrics").click()
        shown_columns(page, jobs[0], "params.`dataset`")
        assert_main_metrics()


def follow(page, link):
    """Follow a description's link in this tab: a new one would load all of MLflow again."""
    found = page.get_by_role("link", name=link)
    page.evaluate("route => location.hash = route", found.get_attribute("href"))


def assert_no_link_is_dead(frame):
    """Each link that is left brings its target into view."""
    from playwright.sync_api import expect

    targets = frame.locator("a[href]").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert targets and all(target.startswith("#") for target in targets)
    assert frame.locator("body").evaluate(
        "(_, ids) => ids.every(id => document.getElementById(decodeURIComponent(id.slice(1))))",
        targets,
    )
    last = frame.locator("nav a[href]").last
    target = frame.locator(last.get_attribute("href"))
    expect(target).not_to_be_in_viewport()
    last.click()
    expect(target).to_be_in_viewport(timeout=PATIENCE)

import pytest

from tests.support.browser import browser_page


@pytest.fixture(scope="module")
def browser():
    with browser_page() as opened:
        yield opened


@pytest.fixture
def page(browser, report):
    """The module's `report`, freshly loaded. An error in its scripts fails the test."""
    page, errors = browser
    page.goto("about:blank")
    page.set_viewport_size({"width": 1280, "height": 900})
    # Otherwise the points of a map are still gliding to their places when they are measured.
    page.emulate_media(color_scheme="light", reduced_motion="reduce")
    page.goto(report.as_uri())
    yield page
    found, errors[:] = list(errors), []
    assert found == []

"""Headless Chromium for tests of pages."""

import shutil
from contextlib import contextmanager

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def browser_page():
    """Yield a page and the list that collects its console errors and uncaught exceptions."""
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=FLAGS) as browser,
    ):
        page, errors = browser.new_page(viewport={"width": 1280, "height": 900}), []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page, errors


def overflow(page):
    """The pixels by which a page or a frame scrolls sideways."""
    return page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth")


def framed(page, path):
    """The frame in which `page` shows an HTML file as MLflow does: from a blob, in a sandbox."""
    host = path.with_name("host.html")
    host.write_text('<iframe sandbox="allow-scripts" width="640" height="500"></iframe>')
    page.goto(host.as_uri())
    with page.expect_event("framenavigated") as navigation:
        page.locator("iframe").evaluate(
            "(one, html) => one.src = URL.createObjectURL(new Blob([html], {type: 'text/html'}))",
            path.read_text(encoding="utf-8"),
        )
    navigation.value.wait_for_load_state()
    return navigation.value

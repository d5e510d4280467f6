"""MLflow's pages, as docs/guide/mlflow.md walks through them."""

# Long, since a busy machine takes a minute to load MLflow's scripts.
PATIENCE = 300_000


def visit(page, address, route=""):
    """Open a route in a wide window, with MLflow's assistant closed as a user would close it."""
    page.set_default_timeout(PATIENCE)
    page.set_viewport_size({"width": 1440, "height": 900})
    # The assistant would look for language model servers.
    page.route(
        lambda url: not url.startswith((address, "blob:")) or "/assistant/" in url,
        lambda request: request.abort(),
    )
    page.add_init_script(
        "if (self === top) localStorage['mlflow.assistant.fab.autoOpenedOnFirstLoad_v1'] = true"
    )
    page.goto(f"{address}/{route}")


def shown_columns(page, name, wanted):
    """The cells of the named run's row that begin inside the window, once `wanted` is one."""
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name=name))
    cells = page.locator(f'[row-index="{row.get_attribute("row-index")}"] [col-id]')
    cells.and_(page.locator(f'[col-id="{wanted}"]')).wait_for()
    return dict(
        cells.evaluate_all(
            """cells => cells
                .filter(cell => cell.getBoundingClientRect().left + 60 < innerWidth)
                .map(cell => [cell.getAttribute('col-id'), cell.textContent])"""
        )
    )


def framed_report(page, kind):
    """The report in MLflow's frame, once one of this kind ("run" or "sweep") has loaded."""
    frame = page.frame_locator("iframe")
    frame.get_by_text(f"{kind} report").first.wait_for()
    frame.locator("#framed").wait_for()
    return frame

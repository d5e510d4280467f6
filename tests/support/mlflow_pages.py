"""The clicks that docs/guide/mlflow.md describes."""


def open_runs(page, address):
    """From the start page to the table of runs, with the newest sweep unfolded."""
    page.set_default_timeout(180_000)
    # MLflow's assistant would look for language model servers.
    page.route(lambda url: not url.startswith(address) or "/assistant/" in url, lambda r: r.abort())
    page.goto(address)
    page.get_by_role("link", name="affexp").first.click()
    page.get_by_role("button", name="Model training").click()
    page.get_by_role("gridcell", name="sweep:").first.get_by_role("button").click()
    _jobs(page).first.wait_for()


def compare_jobs(page):
    for row in _jobs(page).all():
        row.get_by_role("checkbox", name="toggle row selection").check()
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("heading", name="Comparing").wait_for()


def _jobs(page):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name="="))

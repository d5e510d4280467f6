"""One run's report.html."""

from collections.abc import Sequence

import pandas as pd

from affexp.report.definitions import describe
from affexp.report.figures.colours import VALENCE_STEPS
from affexp.report.figures.gallery import Picture
from affexp.report.headlines import PAPER_MARK, headline_rows, metric_rows
from affexp.report.naming import flat_settings, run_title
from affexp.report.pages.explorer import explorer_of
from affexp.report.pages.filling import fill
from affexp.report.published import CITATION
from affexp.report.tables import plain_table
from affexp.results import Findings, Outcome

SMALL_ROWS = 60
# These are meant to be read, so they are shown at a greater length.
READABLE, READABLE_ROWS = ("norms", "controls", "steering_texts"), 5000


def run_page(outcome: Outcome, pictures: Sequence[Picture]) -> str:
    """The HTML of a run's report, with its figures embedded."""
    findings, groups = outcome.findings, headline_rows(outcome)
    of_paper = {group: rows for group, rows in groups.items() if rows[0][0].of_paper}
    return fill(
        "run.html",
        title=run_title(outcome.settings),
        swept=outcome.provenance.get("swept"),
        sweep_report=outcome.provenance.get("sweep_report"),
        outcome=outcome,
        findings=findings,
        notices=outcome.notices,
        alpha=outcome.settings["analysis"]["alpha"],
        citation=CITATION,
        of_paper={_unmarked(group): rows for group, rows in of_paper.items()},
        further={group: rows for group, rows in groups.items() if group not in of_paper},
        explorer=explorer_of(outcome),
        colours=VALENCE_STEPS,
        pictures=pictures,
        shown=_shown_tables(findings),
        all_metrics=metric_rows(findings),
        settings=flat_settings(outcome.settings),
    )


def _unmarked(group: str) -> str:
    """A heading without "Paper:", which its section says."""
    rest = group.removeprefix(PAPER_MARK)
    return rest[0].upper() + rest[1:]


def _shown_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    """The tables that are short enough to read, but for the verdicts, which open the page."""
    shown = {
        name: plain_table(table)
        for name, table in findings.tables.items()
        if name != "verdicts"
        and 0 < len(table) <= (READABLE_ROWS if name in READABLE else SMALL_ROWS)
    }
    if "metric" in (controls := shown.get("controls", pd.DataFrame())):
        controls["metric"] = [describe(str(key)).name for key in controls["metric"]]
    return shown

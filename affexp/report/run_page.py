"""One run's report.html."""

from collections.abc import Sequence
from typing import Any

from affexp.report.figures.gallery import Picture
from affexp.report.headlines import headline_rows, series_headlines
from affexp.report.naming import flat_settings, run_title
from affexp.report.pages import fill
from affexp.report.tables import plain_table
from affexp.results import Outcome

SMALL_ROWS = 60
# These are meant to be read, so they are shown at a greater length.
READABLE, READABLE_ROWS = ("norms", "controls", "steering_texts"), 5000


def run_page(outcome: Outcome, pictures: Sequence[Picture]) -> str:
    """The HTML of a run's report, with its figures embedded."""
    findings = outcome.findings
    return fill(
        "run.html",
        title=run_title(outcome.settings),
        outcome=outcome,
        findings=findings,
        notices=outcome.notices,
        headlines=headline_rows(outcome),
        explorer=_explorer(outcome),
        pictures=pictures,
        shown={
            name: plain_table(table)
            for name, table in findings.tables.items()
            if len(table) <= (READABLE_ROWS if name in READABLE else SMALL_ROWS)
        },
        settings=flat_settings(outcome.settings),
    )


def _explorer(outcome: Outcome) -> dict[str, Any] | None:
    """What the layer control draws. Labels are values, never keys, in the page's script."""
    findings = outcome.findings
    coordinates = findings.tables.get("coordinates")
    if coordinates is None or coordinates.empty:
        return None
    maps = {
        layer: points.set_index("label")[["x", "y"]]
        for layer, points in coordinates.groupby("layer")
    }
    labels = list(coordinates["label"].unique())
    valence = {}
    if "valence" in findings.tables.get("map", ()):
        rated = findings.tables["map"].dropna(subset="valence")
        valence = dict(zip(rated["label"], rated["valence"].astype(float), strict=True))
    titles = {headline.name: headline.title for headline in series_headlines([outcome])}
    return {
        "layers": [int(layer) for layer in maps],
        "labels": labels,
        "valence": [valence.get(label) for label in labels],
        "maps": [points.reindex(labels).to_numpy().tolist() for points in maps.values()],
        "series": [
            {
                "name": name,
                "title": titles.get(name, name),
                "values": [findings.series[name].get(layer) for layer in maps],
            }
            for name in titles | findings.series
        ],
    }

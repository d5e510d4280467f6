"""A sweep's report.html."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from affexp.report.definitions import describe
from affexp.report.figures.gallery import Picture
from affexp.report.headlines import Headline, metric_headlines
from affexp.report.naming import flat_settings, model_name, run_title
from affexp.report.pages.filling import fill
from affexp.report.published import CITATION, PUBLISHED
from affexp.report.sweep.answers import CAVEAT, NOISY_MAP, signed, unit
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.figures import CURVE
from affexp.settings.secrets import redact

TABLE_COLUMNS, MOST_ROWS = 9, 300


def sweep_page(
    comparison: Comparison, pictures: Sequence[Picture], paths: Mapping[Path, str]
) -> str:
    """The page, which needs no network. `paths` leads from it to each job's folder."""
    runs = comparison.runs
    models = {model_name(run.settings) for run in runs}
    published = {model: metrics for model, metrics in PUBLISHED.items() if model in models}
    beside = {name for metrics in published.values() for name in metrics}
    headlines = metric_headlines(runs, also=beside)
    # A metric that the paper reports stays in the table even if it is the same in every job.
    columns = [one for one in headlines if one in comparison.varying or one.name in beside]
    subjects = {run_title(redact(run.settings)) for run in runs}
    settings = [flat_settings(redact(run.settings)) for run in runs]
    return fill(
        "sweep.html",
        title=f"Sweep over {' × '.join(comparison.keys)}" if comparison.keys else "Comparison",
        subject=subjects.pop() if len(subjects) == 1 else "",
        comparison=comparison,
        notices=comparison.notices,
        caveat=CAVEAT,
        noisy_map=NOISY_MAP,
        paths=paths,
        parts=_table_parts(columns),
        constant=[
            (
                one.group if one.own else "",
                one.definition.name,
                comparison.configurations[0].cell(one),
            )
            for one in headlines
            if one not in columns
        ],
        differences=comparison.paired.distinct.head(MOST_ROWS),
        definitions=[one.definition for one in headlines if not one.own],
        published=published,
        citation=CITATION,
        curve=[one for one in pictures if one.name == CURVE],
        pictures=[one for one in pictures if one.name != CURVE],
        shared={
            key: value
            for first in settings[:1]
            for key, value in first.items()
            if all(other.get(key) == value for other in settings)
        },
        describe=describe,
        signed=signed,
        unit=unit,
    )


def _table_parts(columns: Sequence[Headline]) -> list[dict[str, list[Headline]]]:
    """Whole groups of columns, dealt into tables that fit the page."""
    parts: list[dict[str, list[Headline]]] = []
    for group, members in groupby(columns, lambda headline: headline.group):
        together = list(members)
        if not parts or len(together) + sum(map(len, parts[-1].values())) > TABLE_COLUMNS:
            parts.append({})
        parts[-1][group] = together
    return parts

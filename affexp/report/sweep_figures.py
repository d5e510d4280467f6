"""The tables behind a sweep's figures: curves by depth, and metrics against each setting."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from affexp.cache import Cache
from affexp.report.comparison import Comparison
from affexp.report.figures.gallery import Picture, render
from affexp.report.headlines import series_headlines
from affexp.report.jobs import Job, describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_COLOURS = 8
COLUMNS = ["panel", "line", "colour", "x", "value"]


def sweep_pictures(comparison: Comparison, cache: Cache) -> list[Picture]:
    """The curves by depth, and a figure for each swept key under which a headline varies."""
    return [
        render(name, caption, _draw, [table.rename_axis(axis)], cache)
        for name, caption, axis, table in _figures(comparison)
        if len(table)
    ]


def _figures(comparison: Comparison) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
    yield (
        "by_depth",
        "Each configuration's curves, averaged over its seeds. Relative depth is the share of "
        "the model's blocks that have run, so models of different sizes line up.",
        "Relative depth",
        _curves(comparison),
    )
    for key in comparison.keys:
        yield (
            "by_" + re.sub(r"[^\w.]+", "_", key),
            f"The headline metrics against {key}. A point is a job, and a line joins the jobs that "
            "differ in nothing else. Metrics that are the same in every job are not drawn.",
            key,
            _against(comparison, key),
        )


def _curves(comparison: Comparison) -> pd.DataFrame:
    keys = comparison.configuration_keys
    if len(comparison.configurations) > MOST_COLOURS:
        keys = _model_keys(comparison) or keys[:1]
    rows = [
        (headline.title, line, _label(job, keys), (layer + 1) / depth, value)
        for headline in series_headlines(comparison.runs)
        for line, configuration in enumerate(comparison.configurations)
        for job, run in configuration.runs
        for depth in [int(run.provenance["depth"])]
        for layer, value in run.findings.series.get(headline.name, {}).items()
    ]
    curves = pd.DataFrame(rows, columns=COLUMNS)
    return curves.groupby(COLUMNS[:-1], sort=False, as_index=False).mean()


def _against(comparison: Comparison, key: str) -> pd.DataFrame:
    runs = comparison.finished
    if len({job.swept.get(key) for job, _ in runs}) < 2:
        return pd.DataFrame()
    others = [other for other in comparison.keys if other != key]
    models = [model for model in _model_keys(comparison) if model != key]
    rows = [
        (
            f"{headline.group}\n{headline.title}",
            _label(job, others),
            _label(job, models),
            job.swept.get(key, ""),
            run.findings.metrics.get(headline.name),
        )
        for headline in comparison.headlines
        if len({run.findings.metrics.get(headline.name) for _, run in runs}) > 1
        for job, run in runs
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"value": float})


def _model_keys(comparison: Comparison) -> list[str]:
    return [key for key in comparison.keys if key in ("model", "model.name")]


def _label(job: Job, keys: list[str]) -> str:
    return describe({key: job.swept.get(key, "") for key in keys})


def _draw(table: pd.DataFrame) -> "Figure":
    from affexp.report.figures.comparison import draw_lines

    return draw_lines(table)

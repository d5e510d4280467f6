"""The tables behind a sweep's figures, and their captions."""

import importlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from affexp.cache import Cache
from affexp.report.figures.gallery import Picture, render
from affexp.report.headlines import Headline, series_headlines
from affexp.report.sweep.answers import claim_names
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.conditions import Swept, changes_with, is_seed, listed
from affexp.report.sweep.configurations import Configuration, comparable, interval_of
from affexp.report.sweep.jobs import settings_text
from affexp.results import WORDS, Outcome

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVE = "specification_curve"
MOST_COLOURS, MOST_LINES, MOST_PANELS, MOST_ROWS = 8, 24, 12, 12
_POINT = ["scale", "value", "low", "high"]


class _Plan(NamedTuple):
    """A figure. `draw` is a module of figures/ and its function, which takes the `tables`."""

    name: str
    caption: str
    draw: str
    tables: list[pd.DataFrame]


def sweep_pictures(
    comparison: Comparison, cache: Cache, width: float | None = None
) -> list[Picture]:
    """The specification curve, the curves by depth, and the metrics that each setting changes.

    Args:
        comparison: A sweep's jobs, as from `read_sweep`.
        cache: Where figures are kept.
        width: In inches, for paper.

    Example:
        sweep_pictures(read_sweep("multirun/DATE/TIME"), Cache(), 6.5)
    """
    if not comparison.finished:
        return []
    # A page holds fewer panels than a screen.
    panels = MOST_PANELS if width is None else min(MOST_PANELS, 3 * int(width / 1.6))
    plans = [
        *_specification(comparison),
        *_by_depth(comparison, panels),
        *(plan for key in comparison.keys for plan in _against(comparison, key, panels)),
    ]
    return [
        render(name, caption, partial(_draw, draw), tables, cache, width)
        for name, caption, draw, tables in plans
    ]


def _specification(comparison: Comparison) -> Iterator[_Plan]:
    results, names = comparison.results, claim_names(list(comparison.states))
    tested = {claim: one for claim, one in comparison.states.items() if set(one) != {None}}
    metric = comparison.leading
    if len(results) < 2 or not (metric or tested):
        return
    runs = {job.folder: run for job, run in comparison.finished}
    points = {f: _point(metric, run, comparison.runs) for f, run in runs.items() if metric}
    points = {folder: point for folder, point in points.items() if point[1] is not None}
    jobs = sorted(
        (job for job, _ in results),
        key=lambda job: (0, points[job.folder][1]) if job.folder in points else (1, 0),
    )
    place = {job.folder: index for index, job in enumerate(jobs)}
    marks = [
        ("verdicts", names[claim], place[folder], WORDS[verdict])
        for claim, verdicts in tested.items()
        for folder, verdict in zip(runs, verdicts, strict=True)
    ]
    marks += [
        ("verdicts", mishap, place[job.folder], mishap)
        for job in jobs
        if (mishap := comparison.mishap(job))
    ]
    long = [k for k in comparison.keys if len({job.swept[k] for job in jobs}) > MOST_ROWS]
    marks += [
        (key, _label({key: job.swept[key]}), place[job.folder], "chosen")
        for key in comparison.keys
        for job, _ in results
        if key not in long
    ]
    if not marks:
        return
    title = _title(metric) if metric else ""
    curve = [(title, place[folder], *point) for folder, point in points.items()]
    caption = "Specification curve. A column is a job, with its verdicts and settings."
    if metric:
        caption += (
            f" The jobs are sorted by the metric at the top, {title}; a bar is the job's own "
            "interval. Each verdict rests on a test of its own."
        )
    if long:
        caption += f" Not drawn, having over {MOST_ROWS} values: {listed(long)}."
    tables = [
        _table(curve, "metric", "place", *_POINT),
        pd.DataFrame(marks, columns=["block", "row", "place", "mark"]),
    ]
    yield _Plan(CURVE, caption, "specification.draw_specification", tables)


def _by_depth(comparison: Comparison, panels: int) -> Iterator[_Plan]:
    headlines = series_headlines(comparison.runs)[:panels]
    every, keys = comparison.configurations, comparison.configuration_keys
    curves = {(one, h.name): _curve(one, h.name) for one in every for h in headlines}
    caption = (
        "Each configuration's curves, averaged over its seeds. Relative depth is the share of the "
        "model's blocks that have run, so models of different sizes line up. Under each panel are "
        "the curves that coincide there."
    )

    def idle(key: str, name: str) -> bool:
        found = [curves[one, name] for one in every]
        return changes_with(key, [one.swept for one in every], found) is False

    named = [key for key in keys if not all(idle(key, h.name) for h in headlines)]
    shown = _first_of_each(every, named)
    for key in sorted(named, key=lambda key: not key.startswith("model"))[:0:-1]:
        if len(shown) > MOST_LINES:
            caption += f" Only {key}={shown[0].swept[key]} is drawn."
            shown = [one for one in shown if one.swept[key] == shown[0].swept[key]]
    if len(shown) > MOST_LINES:
        caption += f" The first {MOST_LINES} of {len(shown)} configurations are drawn."
    drawn, rows = shown[:MOST_LINES], []
    for headline in headlines:
        same = [key for key in keys if idle(key, headline.name)]
        note = f"The same for every {listed([_short_key(key) for key in same])}." if same else ""
        values = [value for one in drawn for _, value in curves[one, headline.name]]
        panel = headline.definition.name, _scale(headline, values), note
        rows += [
            (*panel, _label({key: one.swept[key] for key in named}) or "all jobs", *point)
            for one in _first_of_each(drawn, [key for key in keys if key not in same])
            for point in curves[one, headline.name]
        ]
    if rows:
        table = pd.DataFrame(rows, columns=["panel", "scale", "note", "line", "depth", "value"])
        yield _Plan("by_depth", caption, "comparison.draw_curves", [table])


def _curve(configuration: Configuration, name: str) -> tuple[tuple[float, float], ...]:
    """The series against relative depth, as the mean over seeds."""
    points: dict[float, list[float]] = {}
    for _, run in configuration.runs:
        for layer, value in run.findings.series.get(name, {}).items():
            points.setdefault((layer + 1) / int(run.provenance["depth"]), []).append(value)
    return tuple((depth, sum(values) / len(values)) for depth, values in sorted(points.items()))


def _first_of_each(configurations: list[Configuration], keys: list[str]) -> list[Configuration]:
    """Of those that agree in these keys, the first."""
    first: dict[tuple[str, ...], Configuration] = {}
    for one in configurations:
        first.setdefault(tuple(one.swept[key] for key in keys), one)
    return list(first.values())


def _against(comparison: Comparison, key: str, panels: int) -> Iterator[_Plan]:
    def changes(headline: Headline) -> bool:
        found = [comparable(headline, run.findings) for run in comparison.runs]
        alone = changes_with(key, comparison.swept, found)
        return len(set(found)) > 1 if alone is None else alone

    changing = [headline for headline in comparison.ranked if changes(headline)]
    if not changing or len({swept[key] for swept in comparison.swept}) < 2:
        return
    others = [other for other in comparison.keys if other != key and not is_seed(other)]
    others.sort(key=lambda other: not other.startswith("model"))
    while len({tuple(swept[k] for k in others) for swept in comparison.swept}) > MOST_COLOURS:
        others.pop()
    rows = [
        (_title(headline), key, job.swept[key], number, colour, *point)
        for headline in changing[:panels]
        for number, (job, run) in enumerate(comparison.finished)
        for colour in [_label({other: job.swept[other] for other in others})]
        for point in [_point(headline, run, comparison.runs)]
    ]
    some = f"{panels} of the {len(changing)}" if len(changing) > panels else "The"
    caption = (
        f"{some} headline metrics that change with {key}. A point is a job, and a bar its own "
        "interval. Where bars overlap, the paired difference may still be significant."
    )
    if changes_with(key, comparison.swept, [None] * len(comparison.swept)) is None:
        caption += f" No two jobs differ in {key} alone, so another setting may be the cause."
    table = _table(rows, "panel", "setting", "category", "job", "colour", *_POINT)
    name = "by_" + re.sub(r"[^\w.]+", "_", key)
    yield _Plan(name, caption, "comparison.draw_points", [table])


def _point(headline: Headline, run: Outcome, runs: Sequence[Outcome]) -> tuple:
    """The columns of `_POINT`."""
    scale = _scale(headline, (one.findings.metrics.get(headline.name, 0) for one in runs))
    ends = interval_of(headline, run.findings) or (None, None)
    return scale, comparable(headline, run.findings), *ends


def _scale(headline: Headline, values: Iterable[float]) -> str:
    """The kind of axis that the metric needs; see `set_scale`."""
    if headline.own:
        return "size"
    if headline.counts_layers:
        return "layers"
    if headline.definition.style.endswith("%"):
        return "percent"
    if headline.name.endswith(("_p", "/p", "/best_p_corrected")):
        return "p"
    return "unit" if all(abs(value) <= 1 for value in values) else "size"


def _title(headline: Headline) -> str:
    return headline.definition.name + (", share" if headline.counts_layers else "")


def _label(swept: Swept) -> str:
    return settings_text({_short_key(key): value for key, value in swept.items()})


def _short_key(key: str) -> str:
    return key.removeprefix("analysis.")


def _table(rows: list[tuple], *columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns)).astype(dict.fromkeys(_POINT[1:], float))


def _draw(function: str, *tables: pd.DataFrame) -> "Figure":
    """matplotlib is imported only when a figure is not in the cache."""
    module, _, name = function.partition(".")
    return getattr(importlib.import_module(f"affexp.report.figures.{module}"), name)(*tables)

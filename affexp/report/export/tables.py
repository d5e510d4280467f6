"""The tables of a run and of a sweep, as LaTeX by their files' names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from affexp.report.definitions import describe, describe_claim, norms_title
from affexp.report.export.booktabs import Row, Table, floats
from affexp.report.figures.controls import FEATURE_TITLES
from affexp.report.headlines import PAPER_MARK, headline_rows, metric_headlines
from affexp.report.naming import DEMO_MARK
from affexp.report.sweep.answers import CAVEAT, NOISY_MAP, signed, unit
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.conditions import listed
from affexp.report.sweep.configurations import Cell, Configuration
from affexp.results import Outcome

# The columns of values with intervals that fit beside the rows' names.
_ACROSS = 3


def run_tables(run: Outcome) -> dict[str, str]:
    """The verdicts, the headline metrics, the controls and the classes, as far as there are any."""
    narrow = {"metrics": [_metrics(run)], "classes": [_classes(run)]}
    wide = {"verdicts": [_verdicts(run)], "controls": list(_controls(run))}
    return _written(wide, [run], wide=True) | _written(narrow, [run], wide=False)


def sweep_tables(sweep: Comparison) -> dict[str, str]:
    """The support for each claim, the metrics that vary and that do not, and the differences."""
    wide = {
        "verdicts": [_support(sweep)],
        "metrics": list(_varying(sweep)),
        "differences": [_differences(sweep)],
    }
    constant = {"constant": [_constant(sweep)]}
    return _written(wide, sweep.runs, wide=True) | _written(constant, sweep.runs, wide=False)


def _written(tables: dict[str, list[Table]], runs: Sequence[Outcome], wide: bool) -> dict[str, str]:
    """A table may be read without the methods, so each says if a model wrote the texts."""
    marked = sum(any(DEMO_MARK in notice for notice in run.notices) for run in runs)
    texts = "The texts are" if marked == len(runs) else "In some runs, the texts are"
    note = f" {texts} model-written and model-labelled." if marked else ""
    return {
        name: floats(name, [replace(part, caption=part.caption + note) for part in parts], wide)
        for name, parts in tables.items()
        if any(part.rows for part in parts)
    }


def _verdicts(run: Outcome) -> Table:
    rows: dict[str, list[Row]] = {}
    for one in run.findings.verdicts:
        if one.supported is not None:
            row = describe_claim(one.claim, one.norms).name, one.word, one.evidence.rstrip(".")
            rows.setdefault(_norms(one.norms), []).append(row)
    caption = (
        f"Verdicts at level {run.settings['analysis']['alpha']:g}. A claim that is not shown may "
        "still be true. Claims that were not tested are left out."
    )
    return Table(caption, ("Claim", "Verdict", "Evidence"), "lln", _grouped(rows))


def _metrics(run: Outcome) -> Table:
    rows: dict[str, list[Row]] = {
        _heading(group): [(headline.title, *written) for headline, *written in entries]
        for group, entries in headline_rows(run).items()
    }
    header = "Metric", "Value", f"{_level([run])} interval"
    return Table("Headline metrics.", header, "lrr", _grouped(rows))


def _classes(run: Outcome) -> Table:
    """With the norms' words and not their ratings, which some sets forbid to publish."""
    counts = run.findings.tables["classes"].set_index("label").filter(["items", "correct"])
    table = counts.map("{:,}".format).rename(columns=str.capitalize)
    caption = "The labels of the corpus. Those that the analyses did not keep are included."
    if len(norms := run.findings.tables.get("norms", pd.DataFrame())):
        first = norms["norms"].iloc[0]
        words = norms[norms["norms"] == first].set_index("label")["word"]
        table[f"Word ({norms_title(first)})"] = words.reindex(table.index).fillna("")
    kinds = "l" + "r" * counts.shape[1] + "l" * (table.shape[1] - counts.shape[1])
    return Table(caption, ("Label", *table), kinds, list(table.itertuples(name=None)))


def _controls(run: Outcome) -> Iterator[Table]:
    if (table := run.findings.tables.get("controls")) is None:
        return
    leading = {headline.name for headline in metric_headlines([run])}
    cells: dict[str, dict[str, str]] = {}
    for row in table[table["metric"].isin(leading)].itertuples():
        metric = describe(str(row.metric))
        ends = [metric.show(end) for end in (row.low, row.high) if pd.notna(end)]
        cell = Cell(metric.show(row.value), interval=" to ".join(ends))
        cells.setdefault(metric.name, {})[FEATURE_TITLES[str(row.features)]] = _stacked(cell)
    caption = (
        "The model beside its controls. Its accuracy and R² are those of its best layer. "
        f"Under a value is its {_level([run])} interval."
    )
    yield from _grids(caption, pd.DataFrame(cells), "Features")


def _support(sweep: Comparison) -> Table:
    rows: dict[str, list[Row]] = {}
    for claim, norms, *counts in sweep.support.itertuples(index=False):
        if any(counts[:2]):
            row = describe_claim(claim, norms).name, *map(str, counts)
            rows.setdefault(_norms(norms), []).append(row)
    caption = (
        f"Verdicts, counted over the {len(sweep.finished)} finished runs. {CAVEAT} Claims that no "
        "run tested are left out."
    )
    return Table(caption, ("Claim", "Supported", "Not shown", "Not tested"), "lrrr", _grouped(rows))


def _varying(sweep: Comparison) -> Iterator[Table]:
    every, keys = sweep.configurations, sweep.configuration_keys
    cells = pd.DataFrame(
        [[_stacked(one.cell(headline)) for headline in sweep.varying] for one in every],
        index=[", ".join(one.swept.values()) or "All runs" for one in every],
        columns=[headline.definition.name for headline in sweep.varying],
    )
    caption = f"Metrics that differ between the runs, by {listed(keys or ['seed'])}. "
    if len(every) < len(sweep.finished):
        caption += (
            "A value is the mean over seeds, ± their standard deviation. Under it is the range "
            f"that the seeds' {_level(sweep.runs)} intervals cover."
        )
    else:
        caption += f"Under a value is its {_level(sweep.runs)} interval."
    if len(every) <= _ACROSS:
        return _grids(caption, cells.T, "Metric")
    return _grids(caption, cells, "Setting")


def _constant(sweep: Comparison) -> Table:
    rows: dict[str, list[Row]] = {}
    for headline in sweep.constant:
        cell = Configuration({}, sweep.finished).cell(headline)
        row = headline.title, cell.value, cell.interval
        rows.setdefault(_heading(headline.group), []).append(row)
    caption = "Metrics that are the same in every run. An interval covers those of all runs."
    return Table(
        caption, ("Metric", "Value", f"{_level(sweep.runs)} interval"), "lrr", _grouped(rows)
    )


def _differences(sweep: Comparison) -> Table:
    rows: dict[str, list[Row]] = {}
    for one in sweep.paired.table.to_dict("records"):
        heading = f"{one['setting']}: {one['second']} less {one['first']}"
        heading += f", given {one['given']}" if one["given"] else ""
        metric = one["metric"]
        gap, low, high = (signed(metric, one[key]) for key in ("difference", "low", "high"))
        row = describe(metric).name, gap + unit(metric), f"{low} to {high}"
        rows.setdefault(heading, []).append((*row, f"{one['p_corrected']:.2g}"))
    caption = (
        "Paired differences between runs that share their items. The p is corrected across the "
        "comparisons by Holm's method; the intervals are not."
    )
    if sweep.paired.table["metric"].str.startswith("alignment/").any():
        caption += f" {NOISY_MAP}"
    header = "Metric", "Difference", f"{100 * (1 - sweep.paired.alpha):g}% interval", "p"
    return Table(caption, header, "lrrr", _grouped(rows))


def _grids(caption: str, cells: pd.DataFrame, corner: str) -> Iterator[Table]:
    """A table for every few columns, without the rows that are empty there."""
    for start in range(0, cells.shape[1], _ACROSS):
        part = cells.iloc[:, start : start + _ACROSS].fillna("")
        rows = [row for row in part.itertuples(name=None) if any(row[1:])]
        yield Table(caption, (corner, *part.columns), "l" + "r" * part.shape[1], rows)


def _stacked(cell: Cell) -> str:
    return "\n".join(filter(None, (f"{cell.value} {cell.spread}".strip(), cell.interval)))


def _grouped(groups: dict[str, list[Row]]) -> list[Row]:
    """Each group's heading and rows. A group without a heading comes first."""
    ordered = sorted(groups.items(), key=lambda group: bool(group[0]))
    return [row for heading, rows in ordered for row in (heading, *rows) if row]


def _norms(norms: str) -> str:
    return norms and f"Against the {norms_title(norms)} norms"


def _heading(group: str) -> str:
    """In the user's own paper, "Paper" would mean another one."""
    title = group.removeprefix(PAPER_MARK)
    return title if title == group else title[0].upper() + title[1:]


def _level(runs: Sequence[Outcome]) -> str:
    levels = sorted({100 * (1 - run.settings["analysis"]["alpha"]) for run in runs})
    return listed([f"{level:g}%" for level in levels], "or")

"""The closing tables, on standard output."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Column, Table

from affexp.report.comparison import Comparison
from affexp.report.headlines import Headline, headline_rows
from affexp.report.jobs import Job
from affexp.report.naming import run_title
from affexp.results import Outcome, Verdict

NAME_WIDTH, METRIC_WIDTH, OWN_WIDTH = 26, 9, 13


def print_outcome(outcome: Outcome) -> None:
    """Print a run's verdicts, headline metrics, statements, omissions and notices."""
    console, findings = _console(), outcome.findings
    groups = headline_rows(outcome)
    own_groups = {group: groups.pop(group) for group in list(groups) if groups[group][0][0].own}
    intervals = any(interval for rows in groups.values() for *_, interval in rows)
    table = _table(
        Column("", style="bold", max_width=20),
        # A group is one row, so a title that wrapped would stand beside another's value.
        Column("Metric", no_wrap=True),
        Column("Value", justify="right", no_wrap=True),
        Column("Interval" if intervals else "", no_wrap=True),
    )
    for group, rows in groups.items():
        table.add_row(group, *map("\n".join, zip(*((h.title, *r) for h, *r in rows), strict=True)))
    console.print(f"\n{run_title(outcome.settings)}", style="bold")
    if findings.verdicts:
        console.print(_verdicts(findings.verdicts), "")
    if groups:
        console.print(table)
    for step, rows in own_groups.items():
        console.print(f"\n{step}", style="bold")
        console.print(_own_metrics(rows))
    _list(console, "Remarks", findings.statements)
    _list(console, "Left out", (f"{name}: {why}" for name, why in findings.omissions.items()))
    _list(console, "Notices", outcome.notices, "bold yellow")


def print_sweep(jobs: Sequence[Job]) -> None:
    """Print a sweep's headline metrics by configuration, its failures and its notices."""
    console, comparison = _console(), Comparison.of(jobs)
    configurations = comparison.configurations
    columns = [headline for headline in comparison.headlines if headline.short]
    # Where not all fit, those that tell the configurations apart stay.
    telling = sorted(columns, key=lambda h: len({c.cell(h) for c in configurations}) == 1)
    columns = [h for h in columns if h in telling[: (console.width - NAME_WIDTH) // METRIC_WIDTH]]
    console.print(f"\n{len(comparison.finished)} of {len(jobs)} jobs finished", style="bold")
    if support := comparison.support:
        table = _table(Column("Claim"), Column("Norms"), Column("Supported in"))
        for claim, norms, share in support:
            table.add_row(claim, norms, share)
        console.print(table, "")
    if columns:
        console.print(_by_configuration(comparison, columns))
    across = max(1, (console.width - NAME_WIDTH) // OWN_WIDTH)
    for step, group in groupby((h for h in comparison.headlines if h.own), lambda h: h.group):
        console.print(f"\n{step}", style="bold")
        own = list(group)
        for start in range(0, len(own), across):
            console.print(_by_configuration(comparison, own[start : start + across]))
    if len(configurations) < len(comparison.finished):
        console.print("Metrics are the mean ± standard deviation over seeds.")
    _list(console, "Failed", (f"{job.name}: {job.error}" for job in comparison.failed), "red")
    _list(console, "Notices", comparison.notices, "bold yellow")


def _verdicts(verdicts: Sequence[Verdict]) -> Table:
    table = _table(
        Column("Claim"),
        Column("Norms", overflow="fold"),
        Column("Verdict", no_wrap=True),
        Column("Evidence", overflow="fold"),
    )
    for one in verdicts:
        style = "bold" if one.supported else ""
        table.add_row(one.claim, one.norms, one.word, one.evidence, style=style)
    return table


def _own_metrics(rows: Sequence[tuple[Headline, str, str]]) -> Table:
    """A row for each metric of a user's analysis, whose name may be of any length."""
    table = _table(
        Column("Metric", overflow="fold"),
        Column("Value", justify="right", no_wrap=True),
        Column("Interval" if any(interval for *_, interval in rows) else "", no_wrap=True),
    )
    for headline, value, interval in rows:
        table.add_row(headline.title, value, interval)
    return table


def _by_configuration(comparison: Comparison, columns: Sequence[Headline]) -> Table:
    """A row for each configuration, and a column for each of these headlines."""
    keys = ", ".join(key.removeprefix("analysis.") for key in comparison.configuration_keys)
    table = _table(Column(keys, overflow="fold"))
    for headline in columns:
        if headline.own:
            table.add_column(headline.title, justify="right", overflow="fold")
        else:
            table.add_column(headline.short.replace(" ", "\n"), justify="right", no_wrap=True)
    for configuration in comparison.configurations:
        cells = ("\n".join(filter(None, configuration.cell(h))) or "–" for h in columns)
        table.add_row(", ".join(configuration.swept.values()), *cells)
    return table


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _table(*columns: Column) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))


def _list(console: Console, title: str, lines: Iterable[str], style: str = "") -> None:
    items = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for line in lines:
        items.add_row(" -", line, style=style)
    if items.row_count:
        console.print(f"\n{title}", style="bold")
        console.print(items)

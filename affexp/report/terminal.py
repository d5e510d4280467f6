"""The closing tables, on standard output."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from affexp.report.comparison import Comparison
from affexp.report.headlines import headline_rows, headlines
from affexp.report.jobs import Job
from affexp.report.naming import run_title
from affexp.results import Outcome

NAME_WIDTH, FIGURE_WIDTH = 26, 9


def print_outcome(outcome: Outcome) -> None:
    console, findings = _console(), outcome.findings
    groups = headline_rows(findings)
    intervals = any(interval for rows in groups.values() for *_, interval in rows)
    table = _table(
        Column("", style="bold", max_width=20),
        Column("Figure"),
        Column("Value", justify="right", no_wrap=True),
        Column("Interval" if intervals else "", no_wrap=True),
    )
    for group, rows in groups.items():
        table.add_row(group, *map("\n".join, zip(*((h.title, *r) for h, *r in rows), strict=True)))
    console.print(f"\n{run_title(outcome.settings)}", style="bold")
    if groups:
        console.print(table)
    _list(console, "What this run supports", findings.statements)
    _list(console, "Left out", (f"{name}: {why}" for name, why in findings.omissions.items()))
    _list(console, "Notices", outcome.notices, "bold yellow")


def print_sweep(jobs: Sequence[Job]) -> None:
    console, comparison = _console(), Comparison.of(jobs)
    configurations = comparison.configurations
    columns = [headline for headline in headlines(comparison.metric_names) if headline.short]
    # Where not all fit, those that tell the configurations apart stay.
    telling = sorted(columns, key=lambda h: len({c.cell(h) for c in configurations}) == 1)
    columns = [h for h in columns if h in telling[: (console.width - NAME_WIDTH) // FIGURE_WIDTH]]
    table = _table(
        Column(
            ", ".join(key.removeprefix("analysis.") for key in comparison.configuration_keys),
            overflow="fold",
        ),
        *(Column(h.short.replace(" ", "\n"), justify="right", no_wrap=True) for h in columns),
    )
    for configuration in configurations:
        cells = ("\n".join(filter(None, configuration.cell(h))) or "–" for h in columns)
        table.add_row(", ".join(configuration.swept.values()), *cells)
    console.print(f"\n{len(comparison.finished)} of {len(jobs)} jobs finished", style="bold")
    if configurations and columns:
        console.print(table)
    if len(configurations) < len(comparison.finished):
        console.print("Figures are the mean ± standard deviation over seeds.")
    _list(console, "Failed", (f"{job.name}: {job.error}" for job in comparison.failed), "red")
    _list(console, "Notices", comparison.notices, "bold yellow")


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

"""The closing tables, on standard output."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Column, Table

from affexp.console import plain_console
from affexp.report.definitions import describe, norms_title
from affexp.report.headlines import Headline, headline_rows
from affexp.report.naming import run_title
from affexp.report.sweep.answers import CAVEAT
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.configurations import Cell
from affexp.results import Outcome, Verdict

NAME_WIDTH, METRIC_WIDTH = 26, 13
# The columns of every sweep, whatever it varies and however wide the console is.
_COLUMNS = {
    "zero_shot/accuracy": "Zero-shot\naccuracy",
    "probe/classes": "Classes",
    "probe/peak_accuracy": "Peak pair\naccuracy",
    "alignment/{norms}/best_r2": "Best R²\n{title}",
    "shape/{norms}/valence_p": "Valence p\n{title}",
    "confidence/auc": "Confidence\nAUC",
}
# Those of the analyses that only some sweeps run, which get a table each.
_FURTHER = re.compile(
    r"(transfer/)?ratings/.+/(r|words_r|gain_over_words)|transfer/(auc|words_auc|gain_over_words)"
    r"|uncertainty/(auc|ece)|steering/.+|vectors/(accuracy|words_accuracy|steering_top3)"
)


def print_outcome(outcome: Outcome) -> None:
    """Print a run's verdicts, headline metrics, statements, omissions and notices."""
    console, findings = plain_console(), outcome.findings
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


def print_sweep(comparison: Comparison) -> None:
    """Print a sweep's answers, its headline metrics by configuration, and what went wrong."""
    console, jobs = plain_console(), len(comparison.results)
    console.print(f"\n{len(comparison.finished)} of {jobs} jobs finished", style="bold")
    _list(console, "Answers", comparison.answers)
    if comparison.states:
        console.print(CAVEAT)
    if comparison.finished:
        _print_metrics(console, comparison)
    _list(console, "Left out of differences.csv", comparison.paired.left_out)
    for mishap, style in (("no geometry", "yellow"), ("failed", "red")):
        lines = (f"{'; '.join(names)}: {why}" for why, names in comparison.reasons(mishap).items())
        _list(console, mishap.capitalize(), lines, style)
    _list(console, "Notices", comparison.notices, "bold yellow")
    if comparison.interrupted and comparison.command:
        console.print("\nThe sweep was interrupted. This resumes it:", style="bold")
        console.print(comparison.command, soft_wrap=True)


def _print_metrics(console: Console, comparison: Comparison) -> None:
    norms = comparison.runs[0].provenance.get("primary_norms", "glasgow")
    fixed = {
        title.format(title=norms_title(norms)): Headline(name, "", describe(name))
        for key, title in _COLUMNS.items()
        for name in [key.format(norms=norms)]
    }
    keys = ", ".join(comparison.configuration_keys)
    console.print(f"\nBy {keys}" if keys else "\nMetrics", style="bold")
    console.print(_by_configuration(comparison, fixed))
    across = max(1, (console.width - NAME_WIDTH) // METRIC_WIDTH)
    further = (one for one in comparison.headlines if one.own or _FURTHER.fullmatch(one.name))
    for group, members in groupby(further, lambda headline: headline.group):
        console.print(f"\n{group}", style="bold")
        columns = []
        for headline in members:
            if headline in comparison.varying:
                columns.append((headline.title, headline))
            else:
                same = _text(comparison.configurations[0].cell(headline)).replace("\n", " ")
                console.print(f" {headline.title}: {same} throughout")
        for start in range(0, len(columns), across):
            console.print(_by_configuration(comparison, dict(columns[start : start + across])))
    if len(comparison.configurations) < len(comparison.finished):
        console.print("Metrics are the mean ± standard deviation over seeds.")
    console.print("The report has the other metrics, and each job's intervals.")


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


def _by_configuration(comparison: Comparison, columns: dict[str, Headline]) -> Table:
    """A row for each configuration, and a column for each of these headlines, by its title."""
    table = _table(Column("", overflow="fold"))
    for title in columns:
        table.add_column(title, justify="right", overflow="fold", no_wrap="\n" in title)
    for configuration in comparison.configurations:
        name = ", ".join(configuration.swept.values())
        if mark := comparison.lacks_geometry(configuration):
            name += f"\n({mark})"
        table.add_row(name.strip(), *(_text(configuration.cell(h)) for h in columns.values()))
    return table


def _text(cell: Cell) -> str:
    return "\n".join(filter(None, (cell.value, cell.spread))) or "–"


def _table(*columns: Column) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))


def _list(console: Console, title: str, lines: Iterable[str], style: str = "") -> None:
    items = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for line in lines:
        items.add_row(" -", line, style=style)
    if items.row_count:
        console.print(f"\n{title}", style="bold")
        console.print(items)

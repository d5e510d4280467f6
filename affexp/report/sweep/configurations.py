"""The jobs of a sweep that differ in their seeds alone, and their metrics as a table shows them."""

import statistics
from dataclasses import dataclass, field

from affexp.report.headlines import Headline, layer_count
from affexp.report.sweep.jobs import Job
from affexp.results import Findings, Outcome

Run = tuple[Job, Outcome]


@dataclass(frozen=True)
class Cell:
    """A metric in a table. `number` is what it sorts by; all is empty where it is undefined.

    `spread` is the standard deviation over seeds unless that rounds to 0, and says how many define
    the metric if not all do.
    `interval` runs from the lowest to the highest end of the seeds' own intervals.
    """

    value: str = ""
    spread: str = ""
    interval: str = ""
    number: float | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class Configuration:
    """The finished jobs that differ in their seeds alone."""

    swept: dict[str, str]
    runs: list[Run]

    def cell(self, headline: Headline) -> Cell:
        """The mean over seeds."""
        name, show = headline.name, headline.show
        found = [run.findings for _, run in self.runs if name in run.findings.metrics]
        values = [findings.metrics[name] for findings in found]
        if not values:
            return Cell()
        mean = show(statistics.fmean(values))
        if headline.counts_layers and (layers := layer_count(found[0])):
            mean += f" of {layers}"
        deviation = show(float(f"{statistics.stdev(values):.3g}") if len(values) > 1 else 0)
        spread = [] if deviation == show(0) else [f"± {deviation.lstrip('+')}"]
        if len(values) < len(self.runs):
            spread.append(f"({len(values)} of {len(self.runs)} seeds)")
        ends = [both for findings in found if (both := interval_of(headline, findings))]
        interval = ""
        if len(ends) == len(found):
            interval = f"{show(min(low for low, _ in ends))} to {show(max(up for _, up in ends))}"
        number = statistics.fmean(comparable(headline, findings) or 0 for findings in found)
        return Cell(mean, " ".join(spread), interval, number)


def comparable(headline: Headline, findings: Findings) -> float | None:
    """The metric as it compares between jobs: a count of layers as a share of those analysed."""
    value = findings.metrics.get(headline.name)
    if value is not None and headline.counts_layers and (layers := layer_count(findings)):
        return value / layers
    return value


def interval_of(headline: Headline, findings: Findings) -> tuple[float, float] | None:
    """The job's own interval on the metric, if it has one."""
    low, high = (findings.metrics.get(f"{headline.name}_{end}") for end in ("low", "high"))
    return None if low is None or high is None else (low, high)

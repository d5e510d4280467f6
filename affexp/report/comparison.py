"""A sweep's results side by side: by job, and by configuration over its seeds."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from affexp.errors import AffexpError
from affexp.report.folder import read_summary
from affexp.report.headlines import Headline, layer_count, metric_headlines
from affexp.report.jobs import Job
from affexp.report.naming import DEMO_MARK
from affexp.results import Outcome, verdict_table


@dataclass(frozen=True, eq=False)
class Configuration:
    """The finished jobs that differ in their seeds alone."""

    swept: dict[str, str]
    runs: list[tuple[Job, Outcome]]

    def cell(self, headline: Headline) -> tuple[str, str]:
        """The mean over seeds, and a remark: its spread, and how many seeds define it."""
        found = [run.findings for _, run in self.runs if headline.name in run.findings.metrics]
        values = [findings.metrics[headline.name] for findings in found]
        if not values:
            return "", ""
        mean = headline.show(statistics.fmean(values))
        if headline.counts_layers and (layers := layer_count(found[0])):
            mean += f" of {layers}"
        remarks = [f"± {headline.show(statistics.stdev(values))}"] if len(values) > 1 else []
        if len(values) < len(self.runs):
            remarks.append(f"({len(values)} of {len(self.runs)} seeds)")
        return mean, " ".join(remarks)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every job with its outcome, less the tables; a failed job has none."""

    results: list[tuple[Job, Outcome | None]]

    @classmethod
    def of(cls, jobs: Sequence[Job]) -> "Comparison":
        return cls([_result(job) for job in jobs])

    @cached_property
    def finished(self) -> list[tuple[Job, Outcome]]:
        return [(job, outcome) for job, outcome in self.results if outcome is not None]

    @cached_property
    def runs(self) -> list[Outcome]:
        return [outcome for _, outcome in self.finished]

    @cached_property
    def headlines(self) -> list[Headline]:
        return metric_headlines(self.runs)

    @cached_property
    def failed(self) -> list[Job]:
        return [job for job, outcome in self.results if outcome is None]

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for job, _ in self.results for key in job.swept))

    @cached_property
    def configuration_keys(self) -> list[str]:
        return [key for key in self.keys if key.rpartition(".")[2] != "seed"]

    @cached_property
    def metric_names(self) -> list[str]:
        return list(
            dict.fromkeys(name for _, run in self.finished for name in run.findings.metrics)
        )

    @cached_property
    def configurations(self) -> list[Configuration]:
        groups: dict[tuple[str, ...], Configuration] = {}
        for job, outcome in self.finished:
            swept = {key: job.swept.get(key, "") for key in self.configuration_keys}
            group = groups.setdefault(tuple(swept.values()), Configuration(swept, []))
            group.runs.append((job, outcome))
        return list(groups.values())

    @cached_property
    def notices(self) -> list[str]:
        """The notices that all jobs share, and the demo corpus's if any job has it."""
        counts = Counter(n for _, run in self.finished for n in dict.fromkeys(run.notices))
        total = len(self.finished)
        return [
            notice if count == total else f"{notice} ({count} of {total} jobs)"
            for notice, count in counts.items()
            if count == total or DEMO_MARK in notice
        ]

    @cached_property
    def support(self) -> list[tuple[str, str, str]]:
        """Each tested claim with its norms, and how many of the jobs that tested it support it."""
        outcomes: dict[tuple[str, str], list[bool]] = {}
        for verdict in (verdict for run in self.runs for verdict in run.findings.verdicts):
            if verdict.supported is not None:
                outcomes.setdefault((verdict.claim, verdict.norms), []).append(verdict.supported)
        return [(*claim, f"{sum(jobs)} of {len(jobs)} jobs") for claim, jobs in outcomes.items()]

    def verdicts(self) -> pd.DataFrame:
        """The rows of every finished job's verdicts, after its name and what was swept."""
        owners = [job for job, run in self.finished for _ in run.findings.verdicts]
        table = verdict_table(verdict for run in self.runs for verdict in run.findings.verdicts)
        swept = {key: [job.swept.get(key) for job in owners] for key in self.keys}
        return pd.DataFrame({"job": [job.name for job in owners]} | swept | dict(table.items()))

    def summary(self, folders: Sequence[str]) -> pd.DataFrame:
        """A row per job: what was swept, how it ended, and every metric."""
        described = ["job", "folder", *self.keys, "status", "error"]
        # A user's own metric may be called "error" or "seed" too.
        columns = {
            name: f"metric/{name}" if name in described else name for name in self.metric_names
        }
        rows = [
            {"job": job.name, "folder": folder}
            | {key: job.swept.get(key) for key in self.keys}
            | {"status": "failed" if run is None else "finished", "error": job.error}
            | (
                {columns[name]: value for name, value in run.findings.metrics.items()}
                if run
                else {}
            )
            for (job, run), folder in zip(self.results, folders, strict=True)
        ]
        return pd.DataFrame(rows, columns=[*described, *columns.values()])


def _result(job: Job) -> tuple[Job, Outcome | None]:
    """The job with its outcome. One whose folder cannot be read counts as failed."""
    if job.error is not None:
        return job, None
    try:
        return job, read_summary(job.folder)
    except AffexpError as error:
        return replace(job, error=str(error)), None

"""A sweep's results side by side: by job, and by configuration over its seeds."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import pandas as pd

from affexp.analyses.paired.metrics import can_be_paired
from affexp.errors import AffexpError
from affexp.report.folder import read_summary
from affexp.report.headlines import Headline, metric_headlines
from affexp.report.naming import DEMO_MARK
from affexp.report.sweep.answers import (
    Claim,
    States,
    difference_answers,
    idle_answers,
    range_answers,
    some_jobs,
    verdict_answers,
)
from affexp.report.sweep.conditions import Swept, changes_with, compares_all, is_seed
from affexp.report.sweep.configurations import Configuration, Run, comparable
from affexp.report.sweep.differences import Differences, paired_differences
from affexp.report.sweep.jobs import Job
from affexp.results import Outcome, verdict_table
from affexp.study.selection import NO_LABELS

# The order of the metrics in figures, after the user's own.
_LEADING = (
    *("alignment/.+/best_r2", "ratings/.+/r", "vectors/accuracy", "transfer/auc"),
    *("steering/valence_shift", "confidence/auc", "zero_shot/accuracy", "probe/peak_accuracy"),
    *("probe/classes", "shape/.+/valence_p", ".+_layers", "spectrum/dimensions"),
    *("isomap/trust_gain_1", "uncertainty/(auc|ece)", ".+"),
)
# The metrics on which no verdict rests.
_NO_EVIDENCE = re.compile(
    "(probe|alignment|spectrum|isomap|umap|reliability|uncertainty|time)/(?!dimensions)"
)
_MISHAPS = {
    "no geometry": "produced no geometry",
    "failed": "failed, and so gave no verdict",
    "interrupted": "had not finished when the sweep was interrupted",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every job with its outcome, less the tables; one that did not finish has none.

    `command` started the sweep, and is empty for a comparison of earlier runs.
    """

    results: list[tuple[Job, Outcome | None]]
    command: str = ""

    @classmethod
    def of(cls, jobs: Sequence[Job], command: str = "") -> "Comparison":
        return cls([_result(job) for job in jobs], command)

    @cached_property
    def finished(self) -> list[Run]:
        return [(job, outcome) for job, outcome in self.results if outcome is not None]

    @cached_property
    def runs(self) -> list[Outcome]:
        return [outcome for _, outcome in self.finished]

    @cached_property
    def headlines(self) -> list[Headline]:
        return metric_headlines(self.runs)

    @cached_property
    def failed(self) -> list[Job]:
        return [job for job, outcome in self.results if outcome is None and not job.interrupted]

    @cached_property
    def interrupted(self) -> list[Job]:
        return [job for job, _ in self.results if job.interrupted]

    @cached_property
    def without_geometry(self) -> dict[Path, str]:
        """By its folder, each finished job that was asked for a geometry and has none, with why."""
        return {job.folder: why for job, run in self.finished if (why := _why_no_geometry(run))}

    @cached_property
    def varying(self) -> list[Headline]:
        """The headlines that read differently between configurations, or else between seeds."""
        rows = self.configurations
        if len(rows) == 1:
            rows = [Configuration({}, [run]) for run in self.finished]
        return [one for one in self.headlines if len({row.cell(one) for row in rows}) > 1]

    @cached_property
    def ranked(self) -> list[Headline]:
        """The headlines that differ between any two jobs, the most telling first."""

        def differs(headline: Headline) -> bool:
            return len({comparable(headline, run.findings) for run in self.runs}) > 1

        def rank(headline: Headline) -> int:
            fits = (at for at, names in enumerate(_LEADING) if re.fullmatch(names, headline.name))
            return -1 if headline.own else next(fits)

        return sorted(filter(differs, self.headlines), key=rank)

    @cached_property
    def leading(self) -> Headline | None:
        """The metric of the specification curve: a built-in one, if any varies."""
        return min(self.ranked, key=lambda headline: headline.own, default=None)

    @cached_property
    def constant(self) -> list[Headline]:
        return [headline for headline in self.headlines if headline not in self.varying]

    @cached_property
    def swept(self) -> list[Swept]:
        """What was swept in each finished job."""
        return [job.swept for job, _ in self.finished]

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for job, _ in self.results for key in job.swept))

    @cached_property
    def configuration_keys(self) -> list[str]:
        return [key for key in self.keys if not is_seed(key)]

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
    def states(self) -> dict[Claim, States]:
        """Each claim's verdict in each finished job, with the claims that change first."""
        own = [
            {(v.claim, v.norms): v.supported for v in run.findings.verdicts} for run in self.runs
        ]
        # A job that could not test a claim lists it without its norms.
        rated = {claim for verdicts in own for claim, norms in verdicts if norms}
        states = {
            (claim, norms): tuple(verdicts.get((claim, norms)) for verdicts in own)
            for claim, norms in dict.fromkeys(chain(*sorted(own, key=len, reverse=True)))
            if norms or claim not in rated or any(one.get((claim, "")) is not None for one in own)
        }
        return dict(sorted(states.items(), key=lambda claim: len(set(claim[1])) == 1))

    @cached_property
    def support(self) -> pd.DataFrame:
        """For each claim, how many finished jobs support it, do not show it and did not test it."""
        rows = [
            (*claim, *map(verdicts.count, (True, False, None)))
            for claim, verdicts in self.states.items()
        ]
        return pd.DataFrame(
            rows, columns=["claim", "norms", "supported", "not_shown", "not_tested"]
        )

    @cached_property
    def paired(self) -> Differences:
        """The paired differences between the configurations."""
        names = [one.name for one in self.headlines if can_be_paired(one.name) and not one.own]
        return paired_differences(self.configurations, names)

    @cached_property
    def answers(self) -> list[str]:
        """What the sweep has found, in sentences of plain text."""
        jobs = [job for job, _ in self.results]
        sentences = verdict_answers(self.states, self.swept, len(jobs))
        if any(set(verdicts) != {None} for verdicts in self.states.values()):
            evidence = [_evidence(run) for run in self.runs]
            idle = [
                key
                for key in self.keys
                if changes_with(key, self.swept, evidence) is False
                and compares_all(key, self.swept, {job.swept[key] for job in jobs})
            ]
            sentences += idle_answers(idle)
        sentences += verdict_answers(self._aligned(), self.swept, len(jobs))
        for one in self.ranked:
            # A verdict on the dimensions may hold everywhere while their count differs.
            if (one is self.leading or one.name == "spectrum/dimensions") and not one.counts_layers:
                values = [run.findings.metrics.get(one.name) for run in self.runs]
                sentences += range_answers(one.definition, values)
        if copies := len(self.swept) - len({frozenset(one.items()) for one in self.swept}):
            sentences.append(f"These counts include {copies} that repeated another job's settings.")
        for mishap, what in _MISHAPS.items():
            if any(chosen := [self.mishap(job) == mishap for job in jobs]):
                sentences.append(some_jobs(what, [job.swept for job in jobs], chosen))
        pairs = self.paired
        return sentences + difference_answers(pairs.distinct, pairs.alpha, pairs.unpaired_metrics)

    def _aligned(self) -> dict[Claim, States]:
        """Whether each job's map aligns with the norms. Unlike a verdict, that needs a distance."""
        return {
            ("significant alignment of the map", found[1]): tuple(
                run.findings.metrics[name] < run.settings["analysis"]["alpha"]
                if name in run.findings.metrics
                else None
                for run in self.runs
            )
            for name in self.metric_names
            if (found := re.fullmatch("alignment/([^/]+)/best_p_corrected", name))
        }

    def mishap(self, job: Job) -> str:
        """One of "failed", "interrupted" and "no geometry", or else nothing."""
        if job.error is not None:
            return "interrupted" if job.interrupted else "failed"
        return "no geometry" if job.folder in self.without_geometry else ""

    def reasons(self, mishap: str) -> dict[str, list[str]]:
        """For each reason of this `mishap`, the names of the jobs that met it."""
        names: dict[str, list[str]] = {}
        for job, _ in self.results:
            if self.mishap(job) == mishap:
                why = self.without_geometry.get(job.folder, job.error)
                names.setdefault(str(why), []).append(job.name)
        return names

    def lacks_geometry(self, configuration: Configuration) -> str:
        """A mark for a table's row whose jobs have no geometry, or else nothing."""
        lacking = sum(job.folder in self.without_geometry for job, _ in configuration.runs)
        seeds = len(configuration.runs)
        if lacking == seeds:
            return "no geometry"
        return f"no geometry in {lacking} of {seeds} seeds" if lacking else ""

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


def _evidence(run: Outcome) -> Hashable:
    """The verdicts with the metrics behind them, since p-values at their floor agree anyway."""
    metrics = run.findings.metrics.items()
    return run.findings.verdicts, frozenset(m for m in metrics if not _NO_EVIDENCE.match(m[0]))


def _why_no_geometry(run: Outcome) -> str | None:
    """Why a run that has classes and the step `geometry` has no map of them."""
    findings = run.findings
    if "geometry" not in run.settings["analysis"]["steps"] or any(
        name.startswith(("alignment/", "spectrum/participation")) for name in findings.metrics
    ):
        return None
    families = ("probe", "spectrum", "alignment")
    reasons = (
        why for f in families for name, why in findings.omitted.items() if name.startswith(f)
    )
    return next((why for why in reasons if why != NO_LABELS), None)


def _result(job: Job) -> tuple[Job, Outcome | None]:
    """The job with its outcome. One whose folder cannot be read counts as failed."""
    if job.error is not None:
        return job, None
    try:
        return job, read_summary(job.folder)
    except AffexpError as error:
        return replace(job, error=str(error)), None

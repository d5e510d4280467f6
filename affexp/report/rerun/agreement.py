"""How well a repeat agrees with its original, in words and as rerun.csv."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, field, fields
from pathlib import Path

import pandas as pd

from affexp.report.rerun.checks import Check
from affexp.results import Outcome

_SHOWN = 12
_KINDS = ("verdict", "metric", "series")


@dataclass(eq=False)
class Agreement:
    """The checks of the repeat in `output`, each with its job's name, and notes on its conditions.

    `reads` says whether the model read the texts again. `str` gives the report.
    """

    output: Path
    tolerance: float
    reads: bool
    checks: list[tuple[str, Check]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, job: str, checks: Iterable[Check]) -> None:
        self.checks += [(job, check) for check in checks]

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)

    def note_conditions(self, original: Outcome, repeated: Outcome) -> None:
        """Note what was checked of these two runs, and each recorded difference between them."""
        for line in _differences(original, repeated):
            self.note(line)
        if repeated.findings.metrics.keys() - original.findings.metrics.keys():
            self.note("The repeat has metrics that the run lacks, and those are not checked.")
        if "model_commit" in original.provenance:
            self.note(
                "The model read every text again."
                if self.reads
                else "Cached readings were used, so the model's own output is not checked."
            )

    @property
    def differing(self) -> list[tuple[str, Check]]:
        """The failed checks: verdicts first, then metrics, series and tables, each worst first."""
        failed = (pair for pair in self.checks if pair[1].differing)
        return sorted(failed, key=lambda pair: (_place(pair[1]), -pair[1].deviation))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each check, the failed ones first."""
        passed = [pair for pair in self.checks if not pair[1].differing]
        rows = [(job, *astuple(check)) for job, check in (*self.differing, *passed)]
        return pd.DataFrame(rows, columns=["job", *(one.name for one in fields(Check))])

    def __str__(self) -> str:
        failed = self.differing
        lines = [f"  {job}: {check}" if job else f"  {check}" for job, check in failed[:_SHOWN]]
        if len(failed) > _SHOWN:
            lines.append(f"  … and {len(failed) - _SHOWN:,} more, in rerun.csv")
        heading = "The numbers differ" if failed else "The numbers match"
        rule = f"within {self.tolerance:g} (relative above 1; whole numbers and texts exactly)"
        counts = ", ".join(self._counts())
        found = f"{heading}. Equal {rule}: {counts}."
        return "\n".join([found, *lines, *self.notes, f"The repeat is in {self.output}"])

    def _counts(self) -> Iterator[str]:
        words = ("verdicts", "metrics", "values by layer", "cells of tables")
        for place, word in enumerate(words):
            checks = [one for _, one in self.checks if _place(one) == place]
            if total := sum(one.values for one in checks):
                yield f"{total - sum(one.differing for one in checks):,} of {total:,} {word}"


def _place(check: Check) -> int:
    return _KINDS.index(check.kind) if check.kind in _KINDS else len(_KINDS)


def _differences(original: Outcome, repeated: Outcome) -> Iterator[str]:
    old, new = original.provenance, repeated.provenance
    for key, value in new.items():
        if key.endswith("_version") and old.get(key, value) != value:
            yield f"{key.removesuffix('_version')} was {old[key]}, and is {value}."
    if "source_hash" not in old:
        yield "The run was made by an earlier affexp, whose methods may differ."
    elif old["source_hash"] != new["source_hash"]:
        yield "affexp's source code is not the one that made the run."
    if old.get("norms_hash", new["norms_hash"]) != new["norms_hash"]:
        yield "The norms give the labels other ratings than they did."
    if original.prompt != repeated.prompt:
        yield "The prompt is another: compare the two prompt.txt."
    devices = [run.settings["model"]["device"] for run in (original, repeated)]
    if "model_commit" in old and devices[0] != devices[1]:
        yield f"model.device was {devices[0]}, and is {devices[1]}."

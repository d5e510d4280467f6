"""Small made-up outcomes."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from affexp.report.folder import write_run
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.jobs import Job, settings_text
from affexp.results import Findings, Outcome, Verdict
from affexp.settings import make_settings

HOSTILE = [
    "NA",
    "null",
    "007",
    "=SUM(A1)",
    "-x",
    "</script><script>window.hit = 1</script>",
    "<img src=x onerror='window.hit = 1'>",
    "{{ 7 * 7 }} ${x} {text}",
    "[bold]$a$[/]",
    "__proto__",
    "喜び",
]
DEMO = "The demo corpus is model-written and model-labelled."


def outcome(metrics=None, tables=None, notices=(), depth=3, seed=0, **sections):
    findings = Findings(
        metrics={"zero_shot/accuracy": 0.25, "probe/classes": 11} if metrics is None else metrics,
        series={"probe_accuracy": {layer: 0.6 + layer / 100 for layer in range(depth)}},
        tables=tables or {},
        omitted={"uncertainty/": "no pair has [25] errors. Lower analysis.min_pair_count."},
        statements=("Valence is <b>supported</b> for [bold]joy[/].",),
    )
    settings = make_settings(seed, **sections).model_dump(mode="json")
    return Outcome(findings, settings, {"depth": str(depth)}, notices, "Text: {text}\r\n<s>")


def coordinates(labels, layers):
    rows = [(layer, label) for layer in layers for label in labels]
    x, y = np.random.default_rng(0).normal(size=(2, len(rows)))
    return pd.DataFrame(rows, columns=["layer", "label"]).assign(x=x, y=y)


def job(folder, swept, **changes):
    write_run(outcome(**changes), folder)
    return Job(" ".join(swept.values()) or "only", folder, swept)


def answered(correct, groups=None, **changes):
    """A run whose model answered these items correctly."""
    items = np.arange(len(correct))
    table = pd.DataFrame({"text": [f"t{item}" for item in items], "label": "joy"}).assign(
        correct=correct, group=items if groups is None else groups
    )
    return outcome({"zero_shot/accuracy": np.mean(correct)}, {"predictions": table}, **changes)


def judged(verdicts, metrics=None, evidence="p = 0.5", **changes):
    """A run with these verdicts: whether each claim is supported, or None if it was not tested."""
    run = outcome(metrics, **changes)
    given = tuple(Verdict(claim, supported, evidence) for claim, supported in verdicts.items())
    return replace(run, findings=replace(run.findings, verdicts=given))


def grid(keys, run_of, command=""):
    """The comparison of `run_of(*values)` over all values of the keys. A text is a job's error."""
    results = []
    for index, values in enumerate(product(*keys.values())):
        swept, run = dict(zip(keys, values, strict=True)), run_of(*values)
        error = run if isinstance(run, str) else None
        results.append(
            (Job(settings_text(swept), Path(str(index)), swept, error), None if error else run)
        )
    return Comparison(results, command)

"""Small made-up outcomes."""

import numpy as np
import pandas as pd

from affexp.report.folder import write_run
from affexp.report.sweep import Job
from affexp.results import Findings, Outcome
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

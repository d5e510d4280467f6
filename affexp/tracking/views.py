"""Saved views of MLflow's table of runs, which show the main metrics alone, and links to them.

MLflow's pages take no columns from their address. They do take the key of a saved view, which is
a tag of the experiment, and list such views under "Views".
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from affexp.report.naming import NORMS_SETS
from affexp.tracking.status import RunStatus, now

# Alignment, eigengaps, trustworthiness and uncertainty, each with its column's width in pixels.
# MLflow prints every digit, so a narrow column would hide the exponent of a tiny number.
_MAIN_METRICS = {
    **{f"alignment/{norms}/best_p_corrected": 176 for norms in NORMS_SETS if norms != "glasgow"},
    "spectrum/eigengap_layers": 176,
    "isomap/trust_gain_1": 176,
    "uncertainty/auc": 116,
    "uncertainty/ece": 116,
    # Last, so that beside the user's own norms it pushes no family out of the window.
    "alignment/glasgow/best_p_corrected": 240,
}
_RUN_NAME = "attributes.`Run Name`"
ALL_RUNS = "affexp"


@dataclass(frozen=True)
class View:
    """The main metrics and these params, of the runs that the search finds."""

    key: str
    name: str
    search: str
    params: Sequence[str]
    newest_first: bool = False

    @property
    def tag(self) -> tuple[str, str]:
        """The name and value of the experiment's tag that holds the view."""
        # MLflow leaves out the columns that no run has.
        columns = {f"metrics.`{name}`": width for name, width in _MAIN_METRICS.items()}
        columns |= {f"params.`{name}`": 24 + 7 * max(len(name), 12) for name in self.params}
        state = {
            "searchFilter": self.search,
            # Without the backticks this is MLflow's default, which folds jobs under their sweep.
            "orderByKey": "attributes.`start_time`",
            "orderByAsc": not self.newest_first,
            "selectedColumns": list(columns),
            "columnOrder": [_RUN_NAME, "runDateAndNestInfo", *columns, "duration"],
            "columnWidths": {_RUN_NAME: 230} | columns,
        }
        value = {"name": self.name, "createdAt": now(), "state": json.dumps(state)}
        return f"mlflow.sharedViewState.{self.key}", json.dumps(value)


def view_key(run_status: RunStatus) -> str:
    """The key of the view that shows a run: a sweep has its own, and other runs share one."""
    return run_status.id[:8] if run_status.is_sweep else ALL_RUNS


def all_runs_view() -> View:
    # Every run but a sweep has a seed.
    return View(ALL_RUNS, "All runs: main metrics", "params.seed != ''", ("model", "dataset"), True)


def sweep_view(run_status: RunStatus, run_id: str, name: str) -> View:
    """The jobs of the sweep that has this id and name in the store, with what was swept."""
    swept = [key.removeprefix("swept.") for key in run_status.params if key.startswith("swept.")]
    return View(view_key(run_status), name, f"tags.mlflow.parentRunId = '{run_id}'", swept)


def view_route(experiment: str, key: str) -> str:
    """A view's address, relative to MLflow's start page."""
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={key}"


def report_route(experiment: str, run_id: str) -> str:
    """The address of a run's report.html, relative to MLflow's start page."""
    run = f"#/experiments/{experiment}/runs/{run_id}"
    return f"{run}/artifacts/report.html?workflowType=machine_learning"

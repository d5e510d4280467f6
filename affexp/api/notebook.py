"""The Python interface: a table or arrays in, typed results out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from affexp.api.checks import announce, prepare
from affexp.api.running import run
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.sources import from_arrays, from_frame
from affexp.errors import AffexpError
from affexp.report.figures.gallery import draw_figures
from affexp.report.folder import read_run, write_run
from affexp.results import Outcome
from affexp.settings import Settings, make_settings
from affexp.settings.build import Choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finished run. `outcome` also holds its settings, provenance, notices and prompt."""

    outcome: Outcome

    @property
    def metrics(self) -> dict[str, float]:
        """The summary figures, as in metrics.json."""
        return self.outcome.findings.metrics

    @property
    def layers(self) -> pd.DataFrame:
        """The per-layer figures, as in layers.csv."""
        return self.outcome.findings.layers

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return self.outcome.findings.tables

    @property
    def statements(self) -> tuple[str, ...]:
        """What the tests support, in plain words."""
        return self.outcome.findings.statements

    @property
    def omitted(self) -> dict[str, str]:
        """The metrics that are undefined, each with the reason."""
        return self.outcome.findings.omitted

    def figures(self) -> dict[str, "Figure"]:
        return draw_figures(self.outcome.findings)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder that the command line writes, with its report."""
        write_run(self.outcome, Path(folder))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Result":
        """Open a folder written by `save` or by the command line."""
        return cls(read_run(Path(folder)))

    def __repr__(self) -> str:
        summary = (
            f"Result with {len(self.metrics)} metrics and the tables {', '.join(self.tables)}."
        )
        omissions = [f"No {name}: {why}" for name, why in self.outcome.findings.omissions.items()]
        return "\n".join([summary, *self.outcome.notices, *self.statements, *omissions])


def analyse(
    data: pd.DataFrame | str | os.PathLike[str] | None = None,
    model: Choice = "smollm2-135m",
    *,
    seed: int = 0,
    **sections: Choice,
) -> Result:
    """Read labelled texts with a model and analyse every layer.

    `data` is a table or the path of a corpus file; without it, the `dataset` section names the
    data. `model` is a preset, a hub id or a folder. Each section (`dataset`, `prompt`, `protocol`,
    `analysis`, `steering`, `norms`) is a preset's name or a mapping of its keys.
    """
    if data is None:
        return _finish(make_settings(seed, model=model, **sections))
    is_frame = isinstance(data, pd.DataFrame)
    sections = _with_dataset(sections, name="file", path=None if is_frame else data)
    settings = make_settings(seed, model=model, **sections)
    return _finish(settings, from_frame(data, settings.dataset) if is_frame else None)


def analyse_features(
    features: np.ndarray,
    labels: Sequence[str],
    predictions: Sequence[str] | None = None,
    *,
    seed: int = 0,
    **sections: Choice,
) -> Result:
    """Analyse ready-made vectors: items x width, or layers x items x width."""
    settings = make_settings(seed, **_with_dataset(sections, name="features"))
    return _finish(settings, from_arrays(features, labels, predictions, settings.dataset))


def _with_dataset(sections: dict[str, Choice], **keys: object) -> dict[str, Choice]:
    dataset = sections.get("dataset", {})
    if isinstance(dataset, str | os.PathLike):
        raise AffexpError(f"Give either your own data or dataset={dataset!r}, not both.")
    return sections | {"dataset": {**dataset, **keys}}


def _finish(settings: Settings, source: Corpus | FeatureSet | None = None) -> Result:
    study = prepare(settings, source)
    announce(study)
    return Result(run(study))

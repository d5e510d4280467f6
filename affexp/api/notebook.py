"""The Python interface: a table or arrays in, typed results out."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from affexp.analyses.registry import Functions, name_steps
from affexp.api.checks import announce, prepare
from affexp.api.restoring import as_matched, restore
from affexp.api.running import run
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.sources import from_arrays, from_frame
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.report.figures.gallery import draw_figures
from affexp.report.figures.widths import inches
from affexp.report.folder import read_run, write_run
from affexp.results import Outcome
from affexp.settings import Settings, make_settings
from affexp.settings.build import Choice
from affexp.study.material import RawMaterial
from affexp.study.stages import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result(RawMaterial):
    """A finished run: its findings, and the items, activations and probes behind them.

    `outcome` also holds its settings, provenance, notices and prompt.
    """

    outcome: Outcome
    # None for a loaded run, whose study is rebuilt when it is first needed.
    _given: Study | None = None

    @property
    def metrics(self) -> dict[str, float]:
        """The summary metrics, as in metrics.json."""
        return self.outcome.findings.metrics

    @property
    def layers(self) -> pd.DataFrame:
        """The per-layer metrics, as in layers.csv."""
        return self.outcome.findings.layers

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by name, as in the folder's CSV files."""
        return self.outcome.findings.tables

    @property
    def statements(self) -> tuple[str, ...]:
        """What the tests support, in plain words."""
        return self.outcome.findings.claims

    @property
    def omitted(self) -> dict[str, str]:
        """The metrics that are undefined, each with the reason."""
        return self.outcome.findings.omitted

    def figures(self, width: str | float | None = None) -> dict[str, "Figure"]:
        """The run's matplotlib figures, by name. The rcParams that you have changed apply.

        Args:
            width: "column" (3.25 inches), "full" (6.5) or a number of inches, for type of 8 points
                at that size. By default each figure has the size that it has in the report.

        Example:
            with matplotlib.rc_context({"font.family": "serif", "pdf.fonttype": 42}):
                result.figures("column")["map"].savefig("map.pdf")
        """
        return draw_figures(self.outcome.findings, None if width is None else inches(width))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder that the command line writes, with its report.

        Args:
            folder: Where to write. It is created, and an earlier run in it is replaced.

        Example:
            result.save("~/runs/first")
        """
        write_run(self.outcome, user_path(folder))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Result":
        """The run in a folder. This loads no model, and imports none of the run's analyses.

        Args:
            folder: A folder written by `save`, or one job's folder from the command line.

        Example:
            vectors = affexp.Result.load("~/runs/first").activations(-1)
        """
        return cls(read_run(user_path(folder)))

    @cached_property
    def _study(self) -> Study:
        return self._given or restore(self.outcome)

    def _all_items(self) -> Study:
        return self._study

    def _kept_classes(self) -> Study:
        return as_matched(self._study, self.outcome)

    def __reduce__(self) -> tuple[type["Result"], tuple[Outcome]]:
        # A study holds functions, so a result that is sent to another process is as a loaded one.
        return type(self), (self.outcome,)

    def __repr__(self) -> str:
        summary = (
            f"Result with {len(self.metrics)} metrics and the tables {', '.join(self.tables)}."
        )
        omissions = [f"No {name}: {why}" for name, why in self.outcome.findings.omissions.items()]
        return "\n".join([summary, *self.outcome.notices, *self.statements, *omissions])


def analyse(
    data: pd.DataFrame | str | os.PathLike[str] | None = None,
    model: Choice | Any = "smollm2-135m",
    *,
    tokenizer: Any = None,
    seed: int = 0,
    cache: bool = True,
    **sections: Choice,
) -> Result:
    """Read labelled texts with a model, analyse every layer, and return the result.

    Args:
        data: A DataFrame or the path of a corpus file. Without it, `dataset` names the data.
        model: A preset, a hub id, a folder or a mapping of the `model` keys; or a transformers
            model that is already loaded, alone or as `(model, tokenizer)`.
        tokenizer: The tokenizer of a loaded model.
        seed: Decides the folds, the samples and the permutations.
        cache: False computes probes and analyses again. Readings are always cached.
        **sections: `dataset`, `prompt`, `protocol`, `analysis`, `transfer`, `vectors`, `steering`
            and `norms`, each a preset's name or a mapping of its keys. `analysis["steps"]` may hold
            functions.

    Example:
        result = affexp.analyse("texts.csv", "smollm2-135m", analysis={"distance": "cosine"})
    """
    is_frame = isinstance(data, pd.DataFrame)
    if data is not None:
        sections = _with_dataset(sections, name="file", path=None if is_frame else data)
    sections, functions = _with_named_steps(sections)
    with _model_section(model, tokenizer) as section:
        settings = make_settings(seed, cache, model=section, **sections)
        return _run(settings, from_frame(data, settings.dataset) if is_frame else None, functions)


def analyse_features(
    features: Any,
    labels: Sequence[str],
    predictions: Sequence[str] | None = None,
    *,
    texts: Sequence[str] | None = None,
    groups: Sequence[object] | None = None,
    seed: int = 0,
    cache: bool = True,
    **sections: Choice,
) -> Result:
    """Analyse ready-made vectors, and return the result.

    Args:
        features: Items x width, or layers x items x width: an array, a torch tensor of any float
            type, or a list with one of those for each layer.
        labels: Each item's gold label.
        predictions: Each item's answer. Without them, every item counts as correct.
        texts: Each item's text, for the tests beyond words and length. Copies share a fold.
        groups: Each item's writer, document or the like. Items with the same value share a fold
            and a bootstrap draw, and only numbers are saved.
        seed, cache, **sections: As for `analyse`.

    Example:
        result = affexp.analyse_features(vectors, labels, texts=texts, groups=writers)
    """
    sections, functions = _with_named_steps(_with_dataset(sections, name="features"))
    settings = make_settings(seed, cache, **sections)
    source = from_arrays(features, labels, predictions, settings.dataset, texts, groups)
    return _run(settings, source, functions)


def _with_dataset(sections: dict[str, Choice], **keys: object) -> dict[str, Choice]:
    dataset = sections.get("dataset", {})
    if isinstance(dataset, str | os.PathLike):
        raise AffexpError(f"Give either your own data or dataset={dataset!r}, not both.")
    return sections | {"dataset": {**dataset, **keys}}


def _with_named_steps(sections: dict[str, Choice]) -> tuple[dict[str, Choice], Functions]:
    """The sections with a name for each function in `analysis.steps`, and those functions."""
    analysis = sections.get("analysis")
    if not isinstance(analysis, Mapping) or not isinstance(analysis.get("steps"), list | tuple):
        return sections, {}
    names, functions = name_steps(analysis["steps"])
    return sections | {"analysis": {**analysis, "steps": names}}, functions


def _model_section(model: Any, tokenizer: Any) -> AbstractContextManager[Choice]:
    """A context that gives the `model` settings, and meanwhile serves a loaded model under them."""
    if isinstance(model, tuple) and len(model) == 2 and tokenizer is None:
        model, tokenizer = model
    named = isinstance(model, str | os.PathLike | Mapping)
    if named and tokenizer is None:
        return nullcontext(model)
    if named or tokenizer is None:
        raise AffexpError(
            "Give model as a preset, a hub id or a folder, with no tokenizer; or give a loaded "
            "model with its tokenizer, as in analyse(data, model=model, tokenizer=tokenizer)."
        )
    # transformers takes seconds to import, and a cached run does without it.
    from affexp.lm.in_memory import adopt

    return adopt(model, tokenizer)


def _run(settings: Settings, source: Corpus | FeatureSet | None, functions: Functions) -> Result:
    study = prepare(settings, source, functions)
    announce(study)
    outcome = run(study, functions)
    # The result keeps the readings alone, and so neither needs the model nor holds it in memory.
    return Result(outcome, study.on(study.readings))
